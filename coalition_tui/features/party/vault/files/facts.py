"""A fact as front matter. Hippocampus's form has `was`, `seen_by` and a list for `src`, and a fact in it stays so."""

from typing import Any, get_args

from coalition_tui.features.party.shapes import Earlier, Fact, Report, Status
from coalition_tui.features.party.vault.files.pages import Page, as_text, is_yes, unlinked

_ENCRYPTED = "secret://"  # Hippocampus's reference to a value that it keeps elsewhere.


def _member(name: object) -> str:
    return unlinked(as_text(name)).lower().removeprefix("party/")


def _listed(entry: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = entry.get(key) or []
    return [
        item if isinstance(item, dict) else {"value": item} for item in (items if isinstance(items, list) else [items])
    ]


def _report(entry: dict[str, Any], usual_value: str = "") -> Report:
    texts = {key: as_text(entry.get(key)) for key in ("by", "at", "src", "voice")}
    by, at, src, voice = ("" if text in ("~", "null") else text for text in texts.values())
    value = as_text(entry.get("value")) or usual_value
    secret = is_yes(entry.get("secret")) or is_yes(entry.get("confidential")) or value.startswith(_ENCRYPTED)
    return Report(value=value, by=_member(by), at=at, src=src, voice=voice, secret=secret)


def reports_under(entry: dict[str, Any], key: str) -> list[Report]:
    return [report for item in _listed(entry, key) if (report := _report(item)).value]


def read_fact(page: Page, field: str, entry: Any) -> Fact:
    if not (isinstance(entry, dict) and "value" in entry):
        return Fact(**dict(_report({"value": entry})))
    main = _report(entry)
    status = as_text(entry.get("status")).lower().replace("rumour", "rumor") or ("rumor" if main.by else "canon")
    if status not in get_args(Status):
        raise page.wrong(field, f"the status of {field} must be one of {', '.join(get_args(Status))}")
    history = [
        Earlier(**dict(_report(item)), status="rumor" if item.get("status") == "rumor" else "retconned")
        for item in (*_listed(entry, "was"), *_listed(entry, "history"))
    ]
    also, rivals = (
        [_report(item, main.value) for item in _listed(entry, key) if item.get("by")] for key in ("also", "rivals")
    )
    named = {report.by for report in (main, *also, *rivals)}
    seen_by = dict.fromkeys(_member(item.get("value")) for item in _listed(entry, "seen_by"))
    also += [Report(value=main.value, by=agent) for agent in seen_by if agent and agent not in named]
    return Fact.model_validate({**dict(main), "status": status, "also": also, "rivals": rivals, "history": history})


def report_properties(report: Report, *keys: str, src_as_list: bool = False) -> dict[str, Any]:
    """What is empty is None, which removes it."""
    filled = {key: getattr(report, key) or None for key in (*keys, "by", "at", "src", "voice", "secret")}
    if src_as_list and report.src:
        if report.src.startswith("[["):
            filled["src"] = [report.src]
        else:
            filled["src"] = report.src.split(", ")
    return filled


def fact_properties(fact: Fact, as_it_was: object) -> dict[str, Any]:
    old = as_it_was if isinstance(as_it_was, dict) else {}
    is_hippocampus = isinstance(old.get("src"), list) or "was" in old or "seen_by" in old
    history = [report_properties(report, "value", "status") for report in fact.history] or None
    properties = {
        **report_properties(fact, "value", "status", src_as_list=is_hippocampus),
        "also": [report_properties(report) for report in fact.also] or None,
        "rivals": [report_properties(report, "value") for report in fact.rivals] or None,
        "history": history,
    }
    if not is_hippocampus:
        return properties
    if fact.status == "rumor":
        seen_by = [report.by for report in (fact, *fact.also)]
    else:
        seen_by = None
    return properties | {"history": None, "was": history, "seen_by": seen_by}
