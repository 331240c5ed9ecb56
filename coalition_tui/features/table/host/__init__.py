"""The Table on the host: its routes, tools, private records, and the agents that work at it."""

from functools import partial

from coalition_tui.features.hosted.allowance import SharedModel
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.commands import MakeResult, SubmitResult
from coalition_tui.features.table.host import records, routes, views
from coalition_tui.features.table.host.confidences import confidences as confidences
from coalition_tui.features.table.host.search import WebSearch
from coalition_tui.features.table.host.staffing import table_work
from coalition_tui.features.table.host.tools import table_tools
from coalition_tui.features.table.rules.checks import table_if_open
from coalition_tui.features.table.rules.contents import among_hits
from coalition_tui.features.table.rules.decide import TABLE_RULES
from coalition_tui.features.table.rules.fold import TABLE
from coalition_tui.host.commit.batch import Batch
from coalition_tui.host.host import Host
from coalition_tui.protocol.commands import Command
from coalition_tui.protocol.events import Payload
from coalition_tui.protocol.payloads import MemberLeft
from coalition_tui.protocol.turn import Turn
from coalition_tui.server.feature import HostFeature


def feature(host: Host, model: SharedModel) -> HostFeature:
    search = WebSearch(host)
    return HostFeature(
        part=TABLE,
        rules=TABLE_RULES,
        tools=table_tools(search),
        routes=routes.routes,
        service=model,
        prepare=_drop_places_that_no_search_found,
        after_event=_erase_what_has_ended,
        work=partial(table_work, host, model, search),
        needs_you=partial(views.needs_you, host.records),
        personal=partial(views.personal_tables, host.records),
        tells_of=lambda room: table_if_open(room) is not None,
    )


def _drop_places_that_no_search_found(batch: Batch, turn: Turn, command: Command) -> Command:
    if not (isinstance(command, SubmitResult) and turn.actor.kind == "agent"):
        return command
    table = table_if_open(turn.room)
    need = table.need(command.need) if table else None
    if need and need.answer and isinstance(command, MakeResult):  # The owner has named the place.
        return command
    hits = records.pages_of(batch.records, turn.room.id, command.need).hits or []
    return command.replace(content=among_hits(command.content, [hit.url for hit in hits]))


def _erase_what_has_ended(batch: Batch, room_id: str, payload: Payload) -> None:
    match payload:
        case p.Chartered() | p.Ended():
            records.erase(batch, room_id)
        case MemberLeft():
            records.erase(batch, room_id, payload.id)
