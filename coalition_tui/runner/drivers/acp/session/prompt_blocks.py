"""An attached file, as a block of an ACP prompt."""

import base64
import shutil
from pathlib import Path

from coalition_tui.local.home import private_folder
from coalition_tui.local.saved_text import decode, read_bounded
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.room.prompts import quoted_line
from coalition_tui.runner.drivers.acp.session.session import Session
from coalition_tui.runner.drivers.attachments import Attachment

_WHOLE_TEXT_BYTES = 256 * limits.KIB


def block_of(attachment: Attachment, session: Session) -> Json:
    """A picture or a text is sent whole, and of anything else its place. It raises `CoalitionError` or `OSError`."""
    if media_type := attachment.picture_type:
        if not session.takes_pictures:
            raise CoalitionError("conflict", "it takes no pictures")
        data = read_bounded(attachment.path, limits.ATTACHMENT_BYTES, attachment.name)
        return {"type": "image", "mimeType": media_type, "data": base64.b64encode(data).decode()}
    text = _text_of(attachment)
    if text is None:
        place = _readable_place(attachment, session.launch.scratch)
        return {"type": "resource_link", "uri": place.as_uri(), "name": place.name}
    if session.embeds_files:
        place = Path(attachment.name) if attachment.is_upload else attachment.path
        return {"type": "resource", "resource": {"uri": (session.launch.folder / place).as_uri(), "text": text}}
    about = quoted_line({"attached_by_your_operator": attachment.name})
    return {"type": "text", "text": f"{about}\n{text}\n(The attached file ends here.)\n\n"}


def _text_of(attachment: Attachment) -> str | None:
    try:
        text = decode(read_bounded(attachment.path, _WHOLE_TEXT_BYTES, attachment.name), attachment.name).text
    except CoalitionError:
        return None
    if "\0" in text:
        return None
    return text


def _readable_place(attachment: Attachment, scratch: Path) -> Path:
    """Uploads are kept in Coalition's home, which is closed to the agent."""
    if not attachment.is_upload:
        return attachment.path
    folder = private_folder(scratch / attachment.path.parent.name)
    return Path(shutil.copyfile(attachment.path, folder / (Path(attachment.name).name or "file")))
