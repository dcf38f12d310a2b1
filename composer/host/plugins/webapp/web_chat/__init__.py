"""The Chat page and its API."""

from __future__ import annotations

from pathlib import Path

from composer import Context
from composer.host.plugins.webapp.web_chat.answers import Answers
from composer.host.plugins.webapp.web_chat.conversations import Conversations
from composer.host.plugins.webapp.web_chat.pictures import Pictures
from composer.host.plugins.webapp.web_chat.sending import Sender
from composer.host.site.model_menu import model_menu

inject = ["webServer", "loader"]
# Looked up at each use, so that the page and an answer in flight survive their restarts.
optional = ["agent", "sessions", "attachments", "llm", "defaultModel", "vision"]


def apply(ctx: Context) -> None:
    server, answers, pictures = ctx.web_server, Answers(ctx), Pictures(ctx)
    chats = Conversations(ctx, answers)
    ctx.on("webServer/close", answers.stop_all)
    server.page("chat", "Chat", Path(__file__).with_name("static"), order=10)
    server.route("/api/chat/models", lambda _: model_menu(ctx))
    server.route("/api/chat/sessions", chats.listing)
    server.route("/api/chat/sessions/{id}", chats.read)
    server.route("/api/chat/sessions/{id}", chats.change, ["PATCH"])
    server.route("/api/chat/sessions/{id}", chats.delete, ["DELETE"])
    server.route("/api/chat/sessions/{id}/stop", chats.stop, ["POST"])
    server.route("/api/chat/sessions/{id}/export", chats.export)
    server.route("/api/chat/sessions/{id}/messages/{index:int}", chats.delete_last, ["DELETE"])
    server.route("/api/chat/messages", Sender(ctx, answers).send, ["POST"])
    server.route("/api/chat/sight", pictures.sight)
    server.route("/api/chat/attachments", pictures.limits)
    server.route("/api/chat/attachments", pictures.upload, ["POST"])
    server.route("/api/chat/attachments/{id}", pictures.download)
