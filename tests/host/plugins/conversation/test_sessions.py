import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from composer import boot
from composer.services.attachments import Attachment
from composer.services.messages import Image, Message, Reasoning, Text, ToolCall, ToolResult, numbered_images
from composer.services.sessions import Session, SessionError
from composer.services.tools import Call

FORMAT_1 = Path(__file__).with_name("format1")
"""A home's store and pictures, as `composer headless` wrote them when the format was 1."""
FORMAT_2 = Path(__file__).with_name("format2")
"""The same for format 2: one session with two pictures and a note, which has been searched."""


def answer(text):
    return Message("assistant", (Text(text),))


def sql(home, statement, *values):
    with closing(sqlite3.connect(home / "sessions.sqlite3")) as db, db:
        return db.execute(statement, values).fetchall()


def files_with(home, text):
    return [path.name for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


async def test_sessions_are_titled_listed_renamed_and_deleted(ctx, session, home):
    other = (await ctx.sessions.create(title="other")).id
    await ctx.agent.run(session, Message.user("What is\n this?"))
    await ctx.sessions.rename(other, "'; DROP TABLE sessions; --")
    assert [found.title for found in await ctx.sessions.recent()] == [
        "What is this?",
        "'; DROP TABLE sessions; --",
    ]
    await ctx.sessions.delete(session)
    with pytest.raises(SessionError, match="no session"):
        await ctx.sessions.messages(session)
    assert sqlite3.connect(home / "sessions.sqlite3").execute("SELECT count(*) FROM messages").fetchone() == (
        0,
    )


@pytest.mark.parametrize(("damage", "words"), [("newer", "upgrade composer"), ("garbage", "not a database")])
async def test_a_store_that_cannot_be_read_is_left_alone(ctx, home, damage, words):
    path = home / "sessions.sqlite3"
    if damage == "newer":
        sqlite3.connect(path).execute("PRAGMA user_version = 99")
    else:
        path.write_text("garbage" * 100)
    before = path.read_bytes()
    with pytest.raises(SessionError, match=words):
        await ctx.sessions.create()
    assert path.read_bytes() == before


async def test_a_folder_of_locks_that_cannot_be_made_is_the_stores_error(ctx, session, home):
    (home / "sessions.locks").write_text("")
    with pytest.raises(SessionError, match=r"cannot use the session store .*sessions\.locks"):
        await ctx.agent.run(session, Message.user("hi"))


async def test_a_store_of_format_1_opens_whole(home):
    """Every later release must pass this test as it stands."""
    reference = {"attachmentId": "sha256:ab", "mediaType": "image/png", "bytes": 3, "width": 2, "height": 1}
    image = {"type": "image", "attachment": reference, "displayOnly": False}
    thought = {"type": "reasoning", "text": "hm", "replay": {"signature": "s"}}
    call = {"type": "tool-call", "id": "c", "name": "t", "arguments": "{}"}
    result = {
        "type": "tool-result",
        "callId": "c",
        "name": "t",
        "isError": True,
        "content": [image],
        "value": [1],
    }
    rows = [
        ("user", None, [{"type": "text", "text": "é"}]),
        ("assistant", "p/m", [thought, call]),
        ("tool", None, [result]),
    ]
    home.mkdir()
    with closing(sqlite3.connect(home / "sessions.sqlite3")) as db, db:
        db.executescript("""
            CREATE TABLE sessions (id TEXT PRIMARY KEY, title TEXT, model TEXT, created REAL, updated REAL);
            CREATE TABLE messages (seq INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, json TEXT);
            INSERT INTO sessions VALUES ('old', 'Title', 'p/m', 1, 2);
            PRAGMA user_version = 1;
        """)
        texts = [
            [json.dumps({"role": role, "route": route, "content": content})] for role, route, content in rows
        ]
        db.executemany("INSERT INTO messages (session, json) VALUES ('old', ?)", texts)
    stored = Image(Attachment("sha256:ab", "image/png", 3, 2, 1))
    async with boot("base") as ctx:
        assert await ctx.sessions.recent() == [Session("old", "Title", "p/m", 1, 2)]
        assert list(await ctx.sessions.messages("old")) == [
            Message.user("é"),
            Message("assistant", (Reasoning("hm", {"signature": "s"}), ToolCall("c", "t", "{}")), "p/m"),
            Message("tool", (ToolResult("c", "t", (stored,), True, [1]),)),
        ]


async def test_a_store_that_format_1_really_wrote_can_be_searched_resumed_and_deleted(home, fake):
    shutil.copytree(FORMAT_1, home)
    fake.install(home)
    before = sql(home, "SELECT * FROM messages")
    async with boot("base") as ctx:
        chinese, french = await ctx.sessions.recent()
        assert sql(home, "PRAGMA user_version") == [(3,)] and sql(home, "SELECT * FROM messages") == before
        assert [found.session for found in await ctx.sessions.search("RED half")] == [french]
        await ctx.agent.run(french.id, Message.user("Go on."))
        assert len(fake.requests[0].images) == 1 and fake.requests[0].text.endswith("Half of\nGo on.")
        await ctx.agent.retry(chinese.id)
        assert fake.requests[1].text == "你好吗\n你好\nThis one fails."
        await ctx.sessions.delete(french.id)
    assert not any(path.is_file() for path in (home / "attachments").rglob("*"))


async def test_a_store_that_format_2_really_wrote_opens_whole_and_gets_its_stand_ins(home):
    shutil.copytree(FORMAT_2, home)
    before = sql(home, "SELECT * FROM messages")
    async with boot("base") as ctx:
        [(session, _)] = await ctx.sessions.search("is blue")
        assert await ctx.sessions.notes(session.id) == {"summary": "Two colours."}
        assert sql(home, "SELECT * FROM messages") == before
        sql(home, "UPDATE messages SET json = '' WHERE seq = 1")
        images = numbered_images(await ctx.sessions.messages(session.id))
        assert [image.attachment.name for image in images] == ["red.png", "blue.png"]


async def test_a_migration_that_fails_leaves_the_store_as_it_was(home):
    shutil.copytree(FORMAT_1, home)
    sql(home, "CREATE TABLE texts_by_session (x)")  # A late step of the migration wants this name.
    before = sql(home, "SELECT * FROM sqlite_master")
    async with boot("base") as ctx:
        with pytest.raises(SessionError, match="cannot use the session store"):
            await ctx.sessions.recent()
        sql(home, "UPDATE sessions SET title = 'Nothing holds the lock'")
    assert sql(home, "SELECT * FROM sqlite_master") == before and sql(home, "PRAGMA user_version") == [(1,)]


@pytest.mark.parametrize("whole", [True, False], ids=["a session", "its last turn"])
async def test_what_is_deleted_is_in_no_file_and_a_shared_picture_stays(ctx, session, home, picture, whole):
    own, shown, shared = [
        await ctx.attachments.save(picture(colour=c).read_bytes()) for c in ("red", "blue", "tan")
    ]
    link = await ctx.attachments.link(shown)
    await ctx.sessions.append((await ctx.sessions.create()).id, Message.user(Image(shared)))
    await ctx.sessions.append(session, Message.user(Image(own), Image(shared), "my diagnosis " * 999))
    await ctx.sessions.append(session, Message("tool", (ToolResult("c", "show", (Image(shown, True),)),)))
    await ctx.sessions.add_note(session, "summary", "a diagnosis")
    assert await ctx.sessions.search("diagnosis") and files_with(home, "diagnosis")
    await (ctx.sessions.delete(session) if whole else ctx.sessions.replace_from(session, 0))
    assert files_with(home, "diagnosis") == [] and not link.exists()
    assert [ctx.attachments.path(each.id).exists() for each in (own, shown, shared)] == [False, False, True]


async def test_an_edit_keeps_the_pictures_that_it_still_holds_and_gives_the_title(ctx, session, picture):
    image = Image(await ctx.attachments.save(picture().read_bytes()))
    await ctx.sessions.append(session, Message.user(image, "Waht is it?"))
    await ctx.sessions.replace_from(session, 0, [Message.user(image, "What is it?")])
    assert await ctx.attachments.read(image.attachment.id)
    assert (await ctx.sessions.get(session)).title == "What is it?"


async def test_a_note_goes_with_the_message_that_it_was_made_after(ctx, session):
    for text in ("first", "second"):
        await ctx.sessions.append(session, Message.user(text))
        await ctx.sessions.add_note(session, "summary", text)
    assert await ctx.sessions.notes(session) == {"summary": "second"}
    await ctx.sessions.replace_from(session, 1)
    assert await ctx.sessions.notes(session) == {"summary": "first"}


async def test_another_host_sees_that_a_log_was_cut(ctx, session):
    for message in (Message.user("q"), answer("old")):
        await ctx.sessions.append(session, message)
    assert len(await ctx.sessions.messages(session)) == 2
    async with boot("base") as other:
        await other.sessions.replace_from(session, 1, [answer("new")])
    assert [message.text for message in await ctx.sessions.messages(session)] == ["q", "new"]


@pytest.mark.parametrize(
    "damage",
    [
        b'{"role": "assist',
        b"\xff\xfe\x00",
        b"",
        b"null",
        b'{"role": "narrator", "route": null, "content": []}',
        b'{"role": "user", "route": null, "content": [{"type": "text", "text": 5}]}',
        b'{"role": "user", "route": null, "content": [], "ending": 5}',
    ],
)
async def test_one_damaged_message_costs_only_itself(ctx, session, home, fake, damage):
    for message in (Message.user("q1"), answer("a1"), Message.user("q2"), answer("a2")):
        await ctx.sessions.append(session, message)
    sql(home, "UPDATE messages SET json = CAST(? AS TEXT) WHERE seq = 2", damage)
    await ctx.agent.run(session, Message.user("q3"))
    assert fake.requests[0].text.split("\n\n") == [
        "q1",
        "[A message is missing here: it could not be read.]",
        "q2\na2\nq3",
    ]
    assert len(await ctx.sessions.search("a2")) == 1
    assert sql(home, "SELECT CAST(json AS BLOB) FROM messages WHERE seq = 2") == [(damage,)]


@pytest.mark.parametrize("before_migration", [False, True])
async def test_a_damaged_message_keeps_its_pictures_so_no_number_shifts(
    home, fake, picture, before_migration
):
    fake.install(home)
    async with boot("base") as ctx:
        session = (await ctx.sessions.create()).id
        red, shown, blue, tan = [
            await ctx.attachments.save(picture(colour=colour).read_bytes(), "a {name}.png")
            for colour in ("red", "green", "blue", "tan")
        ]
        result = ToolResult("c", "t", (Image(red), Image(shown, display_only=True), Image(blue)))
        await ctx.sessions.append(session, Message("tool", (result,)))
        await ctx.sessions.append(session, Message.user(Image(tan)))
    if before_migration:
        sql(home, "DROP TABLE stand_ins")
        sql(home, "PRAGMA user_version = 2")
        sql(home, "UPDATE messages SET json = substr(json, 1, length(json) - 9) WHERE seq = 1")
    else:
        sql(home, "UPDATE messages SET json = '' WHERE seq = 1")
    async with boot("base") as ctx:
        log = await ctx.sessions.messages(session)
        assert log[0].damaged and [image.attachment for image in numbered_images(log)] == [red, blue, tan]
        third = await ctx.vision.load("[Image #3]", Call(session_id=session))
        assert third.data == await ctx.attachments.read(tan.id)


async def test_the_migration_keeps_a_whole_picture_that_follows_a_damaged_one(home, picture):
    async with boot("base") as ctx:
        session = (await ctx.sessions.create()).id
        red, blue = [await ctx.attachments.save(picture(colour=c).read_bytes()) for c in ("red", "blue")]
        await ctx.sessions.append(session, Message.user(Image(red), Image(blue)))
    sql(home, "DROP TABLE stand_ins")
    sql(home, "PRAGMA user_version = 2")
    sql(home, "UPDATE messages SET json = replace(json, 'false}, ', '?')")
    async with boot("base") as ctx:
        assert numbered_images(await ctx.sessions.messages(session)) == [Image(blue)]


async def test_the_migration_takes_no_picture_from_a_tools_data(home):
    attachment = Attachment("sha256:" + "0" * 64, "image/png", 1, 1, 1)
    quoted = {"type": "image", "attachment": attachment.to_json(), "displayOnly": False}
    async with boot("base") as ctx:
        session = (await ctx.sessions.create()).id
        await ctx.sessions.append(session, Message("tool", (ToolResult("c", "t", (), value=quoted),)))
    sql(home, "DROP TABLE stand_ins")
    sql(home, "PRAGMA user_version = 2")
    async with boot("base") as ctx:
        await ctx.sessions.get(session)
        sql(home, "UPDATE messages SET json = ''")
        assert numbered_images(await ctx.sessions.messages(session)) == []


async def test_the_picture_of_a_damaged_message_lasts_as_long_as_its_session(ctx, session, home, picture):
    attachment = await ctx.attachments.save(picture().read_bytes())
    other = (await ctx.sessions.create()).id
    for each in (session, other):
        await ctx.sessions.append(each, Message.user(Image(attachment)))
    sql(home, "UPDATE messages SET json = '' WHERE seq = 1")
    await ctx.sessions.delete(other)
    assert ctx.attachments.path(attachment.id).exists()
    await ctx.sessions.delete(session)
    assert not ctx.attachments.path(attachment.id).exists()


@pytest.mark.parametrize(
    ("words", "is_found"),
    [
        ("ferry CREME", True),
        ("holiday ferr", True),
        ("渡轮", True),
        ("50%", True),
        ("ferry train", False),
        ("f_rry", False),
        ("secretly", False),
        ("half\ud83d", False),
    ],
)
async def test_a_search_needs_every_word_in_any_message_or_the_title(ctx, words, is_found):
    session = (await ctx.sessions.create(title="Holiday")).id
    await ctx.sessions.append(session, Message.user("Some filler. " * 20 + "Where is the best crème brûlée?"))
    await ctx.sessions.search("anything")
    await ctx.sessions.append(
        session, Message("assistant", (Reasoning("secretly"), Text("坐渡轮: the ferry, 50% off")))
    )
    assert bool(await ctx.sessions.search(words)) == is_found


async def test_a_search_shows_the_words_as_they_were_written(ctx, session):
    await ctx.sessions.append(session, Message.user("Some filler. " * 20 + "The best Crème Brûlée?"))
    [found] = await ctx.sessions.search("creme")
    assert found.excerpt.startswith("…") and found.excerpt.endswith("The best Crème Brûlée?")
