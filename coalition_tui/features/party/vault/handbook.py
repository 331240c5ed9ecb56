"""`HANDBOOK.md`: the vault's conventions and each member's lane and authority."""

from coalition_tui.features.party.shapes import Sheet
from coalition_tui.features.party.vault.files.documents import HANDBOOK
from coalition_tui.features.party.vault.vault import Vault
from coalition_tui.local.home import write_atomically
from coalition_tui.protocol.text import markdown_text

_GENERATED = "This file is generated, and edits to it are lost."
_CONVENTIONS = """\
# Handbook

{generated} Change `_hippo/config.yaml` and the sheets in `party/`.

## Conventions

- Report with `remember`, or with a Markdown file in `inbox/<your id>/`. For a single fact give `note`, `field`
  and `value`. Use your exact id: a title or an alias does not count.
- Look things up with `ask_canon` before you rely on your own memory. `read_note` gives one note whole.
- Report a value that no agent or model may see with `secret`.
- You have authority over a note when one of your domains is among its tags, or is its type.
- With authority, a report is canon at once. Without, it is a rumor until {threshold} distinct agents agree.
- The person, `{human}`, outranks every agent. Then comes authority, then corroboration.
- You may correct your own report. When equals disagree, or an agent contradicts the person, the person rules.
- Nothing is thrown away: episodes go to `chronicle/`, and earlier values stay in each fact's `history`.

## Domains

{domains}

## Party
"""


def _member(sheet: Sheet) -> str:
    details = {
        "Lane": markdown_text(sheet.lane) or "not written yet",
        "Authority": "none; retired"
        if sheet.retired and not sheet.authority
        else ", ".join(map(markdown_text, sheet.authority)) or "none",
        "Runs on": markdown_text(sheet.host),
    }
    lines = "".join(f"- {label}: {text}\n" for label, text in details.items() if text)
    return f"\n### {markdown_text(sheet.title or sheet.id)} (`{sheet.id}`)\n\n{lines}"


def write_handbook(vault: Vault) -> None:
    """A handbook that someone else wrote is kept in `_hippo/` first."""
    config = vault.config()
    domains = ", ".join(map(markdown_text, config.domains)) or "None yet."
    text = _CONVENTIONS.format(generated=_GENERATED, threshold=config.threshold, human=vault.human(), domains=domains)
    text += "".join(map(_member, vault.sheets().values())) or "\nNobody yet.\n"
    path = vault.root / HANDBOOK
    old = path.read_bytes() if path.exists() else b""
    if old.strip() and _GENERATED.encode() not in old:
        write_atomically(vault.root / vault.free_name("_hippo", "HANDBOOK as it was"), old)
    if old != text.encode():
        write_atomically(path, text)
