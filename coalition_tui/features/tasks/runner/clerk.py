"""The clerk: it takes an agent's next task, follows it, and tells the host how it stands.

It keeps next to nothing. Each step looks at the host's directions, the turn machine and the folder, and does what is
due. So it can be killed at any point, and the next one goes on.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from coalition_tui.connection.link import Link
from coalition_tui.features.tasks.client import TasksClient
from coalition_tui.features.tasks.commands import (
    MOST_REFERENCES,
    FromRunner,
    Hindrance,
    ReportHindrances,
    ReportTask,
    StartTask,
)
from coalition_tui.features.tasks.runner import landing
from coalition_tui.features.tasks.runner.folder import GitFolder, Hindered, PlainFolder
from coalition_tui.features.tasks.runner.verdicts import report_of, verdict_on
from coalition_tui.features.tasks.shapes import MOST_MENDS, UNDONE, Duty, Held, Offer
from coalition_tui.local.home import Home
from coalition_tui.protocol import limits
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.reporting.reports import Control
from coalition_tui.protocol.text import one_line
from coalition_tui.protocol.work import Cost
from coalition_tui.review.changing import updating
from coalition_tui.review.changing.checking import Verdict
from coalition_tui.room.addressing import addressees
from coalition_tui.runner.runner import Runner
from coalition_tui.runner.turns.state import Ending, Hold
from coalition_tui.tasks import in_a_daemon_thread, until_one_ends, wait_at_most

T = TypeVar("T")
log = logging.getLogger(__name__)

_LOOK_SECONDS = 1
_AFTER_AN_ERROR_SECONDS = 5


class Clerk:
    """One agent's share in the room's tasks."""

    def __init__(self, runner: Runner, link: Link, home: Home, woken: asyncio.Event, endings: deque[Ending]) -> None:
        """`endings` fills as the agent's turns end, and `woken` is set whenever anything may have changed."""
        self._runner = runner
        self._session = runner.session
        self._connection = runner.session.connection
        self._client = TasksClient(link, self._connection.room_id)
        self._home = home
        self._woken = woken
        self._endings = endings
        self._folder = PlainFolder()
        self._interrupted_order = 0
        self._last_hindered: object = None
        self._last_summary: object = None
        self._spent = self._spending()

    @property
    def _duty(self) -> Duty:
        return Duty(**self._connection.directions.features.get("tasks", {"seq": 0}))

    @property
    def _is_at_rest(self) -> bool:
        return self._session.turns.state.is_at_rest

    async def run(self) -> None:
        while True:
            self._woken.clear()
            try:
                pause = await self._step(self._duty)
            except Exception as error:
                if not isinstance(error, CoalitionError | OSError):
                    log.exception("A task ran into a bug.")
                self._session.state.say(f"warning: its task is held up: {error}")
                pause = _AFTER_AN_ERROR_SECONDS
            await wait_at_most(pause, self._woken.wait())

    async def _in_the_folder(self, work: Callable[[], T]) -> T:
        await self._session.witness.settle()
        return await in_a_daemon_thread(work)

    async def _send(self, command: FromRunner) -> None:
        """It returns once the directions show the change."""
        if isinstance(command, ReportTask):
            await in_a_daemon_thread(partial(self._folder.note_failure, has_failed=command.phase == "failed"))
            if not self._session.host_is_trusted:
                command = command.replace(detail="")
        changed = await self._client.send_with_retry(command.replace(runner=self._connection.runner))
        await self._until(lambda: self._duty.seq >= changed.seq)

    async def _until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            self._woken.clear()
            await self._woken.wait()
        self._woken.set()

    async def _step(self, duty: Duty) -> float | None:
        """Returns after how many seconds to look again, if nothing else has happened by then."""
        if not isinstance(self._folder, GitFolder):
            self._folder = await in_a_daemon_thread(
                partial(GitFolder.or_plain, self._home, self._session.witness.journal)
            )
        held = duty.held
        assignment = self._folder.assignment()
        is_for_it = bool(
            held and assignment and assignment.task == held.number and assignment.since < held.attempt.order
        )
        if held and assignment and is_for_it and assignment.landed_as:
            await self._send(report_of(held, "done", commit=assignment.landed_as))
            await self._in_the_folder(partial(self._folder.release, held.number, sets_aside=False))
            return 0
        if held and held.attempt.is_open:
            return await self._follow(held)
        if held and (is_for_it or assignment is None):
            self._stop_if_withdrawn(held, has_its_work=is_for_it)
        if not self._is_at_rest:
            return None
        self._endings.clear()
        may_be_redone = is_for_it and not duty.offers and not self._folder.has_had_another_turn()
        if held and held.attempt.was_undone and may_be_redone:
            await self._look_for_changes_by_hand(held)
            return _LOOK_SECONDS
        if held and is_for_it:
            await self._let_go_of(held)
        elif assignment and assignment.task not in [offer.number for offer in duty.offers]:
            sets_aside = assignment.has_earlier_work  # Its start has come to nothing.
            await self._in_the_folder(partial(self._folder.release, assignment.task, sets_aside=sets_aside))
        return await self._take_the_next(duty)

    # A task that is over

    def _stop_if_withdrawn(self, held: Held, *, has_its_work: bool) -> None:
        attempt = held.attempt
        state = self._session.turns.state
        orders = [*state.paused_orders, *(state.turn.noted if state.turn else ())]
        is_at_it = has_its_work or any(order.seq == attempt.order for order in orders)
        is_due = attempt.phase in ("dropped", "moved") and attempt.order != self._interrupted_order
        if is_due and is_at_it and not self._is_at_rest:
            self._runner.interrupt(Control(kind="interrupt"))
        if is_due:
            self._interrupted_order = attempt.order

    async def _let_go_of(self, held: Held) -> None:
        phase = held.attempt.phase
        if phase == "done":
            await self._in_the_folder(partial(self._folder.accept, held.number))
        elif phase != "again":
            sets_aside = phase != "failed"
            release = partial(self._folder.release, held.number, sets_aside=sets_aside, even_if_shared=phase == "moved")
            await self._in_the_folder(release)

    # The next task

    async def _take_the_next(self, duty: Duty) -> float | None:
        if not self._session.turns.state.takes_prompts:
            return None
        if duty.hindrances and self._last_hindered == await self._circumstances(duty):
            return _LOOK_SECONDS
        hindrances = []
        for offer in duty.offers:
            if hindrance := await self._prepare_for(offer, duty.seq):
                hindrances.append(hindrance)
                continue
            references = await self._account_of(offer)
            if self._is_at_rest:
                self._spent = self._spending()
                await self._report_hindrances(duty, [])
                await self._send(StartTask(task=offer.number, refers_to=references))
            return 0
        await self._report_hindrances(duty, hindrances)
        if not hindrances:
            return None
        is_passing = any(one.detail or one.why.startswith("waits") for one in hindrances)
        self._last_hindered = None if is_passing else await self._circumstances(duty)
        return _LOOK_SECONDS

    async def _circumstances(self, duty: Duty) -> object:
        return duty.offers, await self._in_the_folder(self._folder.glance)

    async def _prepare_for(self, offer: Offer, since: int) -> Hindrance | None:
        if not self._session.takes_orders_from(offer.senders):
            return Hindrance(task=offer.number, why="takes no orders from its author")
        try:
            await self._in_the_folder(partial(self._folder.prepare, offer, since))
        except Hindered as hindered:
            return Hindrance(task=offer.number, why=str(hindered))
        except (CoalitionError, OSError) as error:
            detail = one_line(str(error), 1000) if self._session.host_is_trusted else ""
            return Hindrance(task=offer.number, why="cannot make its folder ready", detail=detail)
        return None

    async def _report_hindrances(self, duty: Duty, hindrances: list[Hindrance]) -> None:
        if {one.task: one.why for one in hindrances} != duty.hindrances:
            await self._send(ReportHindrances(hindrances=hindrances))

    async def _account_of(self, offer: Offer) -> list[int]:
        """What the earlier agents have said of the task, and what they were told meanwhile."""
        handover = offer.handover
        if handover is None or set(handover.agents) == {self._connection.agent}:
            return []
        seqs = []
        for message in await self._connection.messages(limits.PAGE_MAX, after=handover.since):
            if message.task and message.task != offer.number and set(message.to or ()) >= {handover.agent}:
                break
            was_told = message.is_steering and not set(addressees(message) or handover.agents).isdisjoint(
                handover.agents
            )
            is_about_it = message.author.id in handover.agents or (was_told and not message.task)
            if is_about_it and message.seq <= handover.until and not message.deleted:
                seqs.append(message.seq)
        return seqs[-MOST_REFERENCES:]

    # The task in hand

    async def _follow(self, held: Held) -> float | None:
        attempt = held.attempt
        turn = self._session.turns.state.turn
        is_at_work = bool(turn and turn.is_under_way and turn.is_at_its_work)
        is_yet_to_begin = not attempt.has_had_a_turn and not self._session.inbox.has_passed(attempt.order)
        if is_at_work or (attempt.phase == "cut off" and is_yet_to_begin and not self._endings):
            if attempt.phase != "working":
                await self._send(report_of(held, "working"))
            return None
        if not self._is_at_rest:
            return None
        if endings := await self._endings_of(held, is_yet_to_begin=is_yet_to_begin):
            return await self._judge(held, endings)
        if attempt.phase == "landing":
            return await self._land(held)
        if attempt.files:
            await self._look_for_changes_by_hand(held)
        return _LOOK_SECONDS

    async def _endings_of(self, held: Held, *, is_yet_to_begin: bool) -> list[Ending]:
        """Those since the last verdict. Of what an earlier runner has seen, only the host's record is left."""
        attempt = held.attempt
        endings = list(self._endings)
        if attempt.has_had_a_turn and endings:
            return endings
        first = next((at for at, ending in enumerate(endings) if attempt.order in ending.orders), None)
        if first is not None:
            return endings[first:]
        if is_yet_to_begin or attempt.phase not in ("working", "cut off"):
            return []
        if attempt.was_landing:
            return [Ending("finished", (), "")]
        runs = self._connection.directions.runs
        failure = next((one for one in runs.failures if attempt.order in one.orders), None)
        finish = next((one for one in runs.finished if one.order == attempt.order), None)
        if finish and not attempt.has_had_a_turn:
            answers = await self._connection.messages(1, before=finish.answer + 1) if finish.answer else []
            return [Ending("finished", (), "".join(answer.text for answer in answers))]
        return [Ending("failed", (), failure.reason if failure else "its turn was cut off, or its order withdrawn")]

    def _spending(self) -> tuple[int, Cost | None]:
        return self._session.state.work.tokens, self._session.state.setup.cost

    async def _judge(self, held: Held, endings: list[Ending]) -> float:
        tokens_before, cost_before = self._spent
        tokens, cost = self._spent = self._spending()
        if cost and cost_before:
            cost = cost.replace(amount=max(0, cost.amount - cost_before.amount))
        await self._in_the_folder(partial(self._folder.count_its_turns, max(0, tokens - tokens_before), cost))
        found = await self._in_the_folder(self._folder.findings)
        if not self._session.host_is_trusted:
            found = found._replace(why_not_landing="its agent does not trust the server")
        is_still_so = self._is_at_rest and (not self._endings or self._endings[-1] in endings)
        if is_still_so:
            self._endings.clear()
            await self._send(verdict_on(held, endings, found))
        return 0

    async def _look_for_changes_by_hand(self, held: Held) -> None:
        """The person may have committed the work, undone it, or edited it."""
        attempt = held.attempt
        summary = await self._in_the_folder(self._folder.glance)
        if summary == self._last_summary:
            return
        found = await self._in_the_folder(self._folder.findings)
        assignment = self._folder.assignment()
        if found.problem or not self._is_at_rest or self._endings or (assignment and assignment.landed_as):
            return
        self._last_summary = summary
        size = {"files": found.files, "added": found.added, "removed": found.removed}
        if not found.files and (commit := await self._in_the_folder(self._folder.commit_made_by_hand)):
            await self._send(report_of(held, "done", commit=commit))
        elif not found.files:
            await self._send(report_of(held, "failed", UNDONE, **size))
        elif attempt.was_undone:
            await self._send(report_of(held, "review", "", **size))
        elif attempt.phase == "review" and size != attempt.model_dump(include=set(size)):
            await self._send(report_of(held, "review", attempt.why, **size))

    # Landing by itself

    async def _land(self, held: Held) -> float | None:
        folder = self._folder
        if self._session.turns.state.hold is Hold.PAUSED or not isinstance(folder, GitFolder):
            return None
        verdicts: list[Verdict] = []

        async def land() -> None:
            verdicts.append(await landing.land_apart(landing.Request(author=folder.journal.author, title=held.title)))

        def is_overtaken() -> bool:
            now = self._duty.held
            is_paused = self._session.turns.state.hold is Hold.PAUSED
            return now is None or now.attempt.phase not in ("landing", "cut off") or is_paused or not self._is_at_rest

        await until_one_ends(land(), self._until(is_overtaken))
        if verdicts and not (verdicts[0].has_succeeded or is_overtaken()):
            await self._deal_with_a_refusal(held, folder, verdicts[0])
        return 0

    async def _deal_with_a_refusal(self, held: Held, folder: GitFolder, verdict: Verdict) -> None:
        mends = held.attempt.mends
        detail = one_line(verdict.text.partition("has not landed. ")[2] or verdict.text, 1000)
        if not verdict.can_be_mended:
            await self._send(report_of(held, "review", "it could not land by itself", detail=detail))
        elif mends >= MOST_MENDS:
            why = f"it has not landed in {mends + 1} tries"
            await self._send(report_of(held, "review", why, detail=detail))
        else:
            try:
                mending = await self._in_the_folder(partial(updating.prepare_to_mend, folder.work))
            except CoalitionError as error:
                await self._send(report_of(held, "review", "it could not land by itself", detail=f"{detail} {error}"))
                return
            await self._send(report_of(held, "working", "it is mending what kept it from landing", mends=mends + 1))
            self._runner.tell(Control(kind="tell", text=mending.words))
