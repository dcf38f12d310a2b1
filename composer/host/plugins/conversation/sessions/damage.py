"""What takes the place of a message whose row cannot be read, so that the rest of its session opens.

Images are numbered by their order in the log. If a damaged message lost its images, each later `[Image #N]`
would mean another picture. So a message that holds any is stored with a stand-in, which holds them too.
"""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from composer.host.transcripts.message_json import message_from_json, message_to_json
from composer.services.messages import Image, Message, numbered_images

_MISSING = "[A message is missing here: it could not be read.]"
# A block whose end is damaged must not run on into the next one.
_IMAGE_BLOCK = re.compile(rb'\{"type": "image", (?:(?!\{"type": ).)+?, "displayOnly": (?:true|false)\}')


def decode(data: bytes, stand_in: bytes | None = None) -> Message:
    """The message of a row, else its stand-in, else a bare note that it is missing."""
    return _parsed(data) or replace(_parsed(stand_in or b"") or Message.user(_MISSING), damaged=True)


def stand_in_for(images: Sequence[Image]) -> str | None:
    """The JSON to store beside a message with these numbered images. None if it has none."""
    return json.dumps(message_to_json(Message.user(_MISSING, *images))) if images else None


def stand_in_for_row(data: bytes) -> str | None:
    """For a row that an older format stored. If it is damaged already, each image that is still whole counts."""
    blocks = _IMAGE_BLOCK.findall(data)
    if blocks and (message := _parsed(data)):
        return stand_in_for(numbered_images([message]))
    alone = (_parsed(b'{"role": "user", "route": null, "content": [%s]}' % block) for block in blocks)
    return stand_in_for(numbered_images(filter(None, alone)))


def _parsed(data: bytes) -> Message | None:
    try:
        return message_from_json(json.loads(data))
    except (ValueError, TypeError, KeyError):
        return None
