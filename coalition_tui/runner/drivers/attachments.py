"""The files that an operator gives their agent: those that they upload, and those that they name in their words."""

import base64
import binascii
import os
import shutil
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from coalition_tui.local.home import private_folder
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.file_names import files_named_in, is_picture_name
from coalition_tui.protocol.reporting.reports import UploadPiece

_KEPT_SECONDS = limits.KEPT_DAYS * 24 * 3600
_MOST_UPLOADS = 100
# A model's provider refuses a picture of another type than it is said to be, and from then on its whole conversation.
_PICTURE_TYPES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif", b"WEBP": "image/webp"}


@dataclass(frozen=True)
class Attachment:
    """A file for the agent, and what its operator called it."""

    name: str
    path: Path
    is_upload: bool = False

    @property
    def picture_type(self) -> str | None:
        with self.path.open("rb") as file:
            start = file.read(12)
        if start.startswith(b"RIFF"):
            start = start[8:]
        return next((media_type for mark, media_type in _PICTURE_TYPES.items() if start.startswith(mark)), None)


class Attachments:
    """Finds the files for a prompt. Each upload is a folder, with the files `name` and `data`."""

    def __init__(self, uploads: Path, folder: Path, off_limits: list[Path]) -> None:
        self._uploads = uploads
        self._folder = folder
        self._off_limits = off_limits

    def take(self, piece: UploadPiece) -> None:
        upload = self._uploads / piece.id
        try:
            data = base64.b64decode(piece.data)
            if not upload.exists():
                self._drop_old_uploads()
                (private_folder(upload) / "name").write_bytes(piece.name.encode(errors="replace"))
            with (upload / "data").open("ab") as file:
                if file.tell() + len(data) > limits.ATTACHMENT_BYTES:
                    raise CoalitionError("invalid", f"A file can have {limits.ATTACHMENT_BYTES // limits.MIB} MiB.")
                file.write(data)
        except binascii.Error:
            raise CoalitionError("invalid", "data: that is not base64.") from None
        except OSError as error:
            raise CoalitionError("conflict", f"The agent's runner could not keep the file: {error.strerror}.") from None

    def _newest_first(self) -> list[Path]:
        return sorted(self._uploads.glob("*"), key=lambda upload: upload.stat().st_mtime_ns, reverse=True)

    def _drop_old_uploads(self) -> None:
        for number, upload in enumerate(self._newest_first()):
            if number >= _MOST_UPLOADS or upload.stat().st_mtime < time.time() - _KEPT_SECONDS:
                shutil.rmtree(upload, ignore_errors=True)

    def uploaded(self, ids: Iterable[str]) -> list[Attachment]:
        """Those that are still there."""
        found = []
        for upload in (self._uploads / one for one in ids):
            with suppress(OSError):
                found.append(Attachment((upload / "name").read_bytes().decode(), upload / "data", is_upload=True))
        return found

    def named_in(self, text: str, members: Collection[str]) -> tuple[list[Attachment], list[str]]:
        """The files that the operator's own words name, and the pictures among those names that are not there."""
        names = [name for name in files_named_in(text) if name.lower() not in members]
        if not names:
            return [], []
        uploads = self.uploaded(upload.name for upload in self._newest_first())
        found = []
        missing = []
        for name in names:
            upload = next((upload for upload in uploads if upload.name == name), None)
            fitting = [file for file in (upload, self._on_this_machine(name)) if file]
            if fitting:  # Two machines can have a file at one path.
                found.append(max(fitting, key=lambda file: file.path.stat().st_mtime))
            elif is_picture_name(name):
                missing.append(name)
        return found, missing

    def _on_this_machine(self, name: str) -> Attachment | None:
        with suppress(OSError, RuntimeError):
            written = Path(os.path.normpath(self._folder / Path(name).expanduser()))
            path = written.resolve()
            is_a_link_out = written.is_relative_to(self._folder) and not path.is_relative_to(self._folder.resolve())
            is_closed = is_a_link_out or any(map(path.is_relative_to, self._off_limits))
            if path.is_file() and not is_closed:
                return Attachment(name, path)
        return None
