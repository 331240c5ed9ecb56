"""The answers that every kind of runner gives on its socket."""

from dataclasses import asdict

from coalition_tui.connection.link import Link
from coalition_tui.protocol.choices import OptionList
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.loose_json import Json
from coalition_tui.protocol.reporting.reports import Control
from coalition_tui.protocol.work import Teammate, Waiting
from coalition_tui.runner.runner import Runner
from coalition_tui.tasks import wait_at_most


async def serve_operator(request: Json, link: Link, runner: Runner) -> Json:
    state = runner.session.state
    match request.get("about"):
        case "control":
            control = Control(**request["control"])
            if control.kind == "tell" and request.get("wait"):
                return {"answer": (await runner.tell(control)).text}
            await runner.obey(control)
            return {"answer": None}
        case "rework":
            runner.tell(Control(kind="tell", text=request["text"]))
            return {}
        case "review":
            runner.review(request["text"], request["agent"], request["room"])
            return {}
        case "options":
            return OptionList(options=state.options).wire()
        case "fork":
            return {"conversation": await runner.fork()}
        case "interrupt":
            before = _teammate(runner).replace(remark=runner.meaning_of_an_interrupt())
            runner.interrupt(Control(kind="interrupt", through=request.get("through")))
            return before.wire()
        case "stopped":
            await wait_at_most(request["seconds"], runner.until_stopped())
            return _teammate(runner).wire()
        case "address":
            return asdict(await link.address(may_start=False, anew=True))
        case "requests":
            return {"requests": [one.wire() for one in state.requests]}
        case "state":
            return _teammate(runner).wire()
    raise CoalitionError("not_found", "This runner is of another version. Start the agent again.")


def _teammate(runner: Runner) -> Teammate:
    state = runner.session.state
    connection = runner.session.connection
    waiting = [Waiting.of(one) for one in state.requests]
    return Teammate(
        id=connection.agent, room=connection.room_id, work=state.shown_work, setup=state.setup, requests=waiting
    )
