"""The rules of tasks, with commands in every order that people and runners can give them."""

from collections import Counter

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from coalition_tui.features.tasks import commands as c
from coalition_tui.features.tasks import typed
from coalition_tui.features.tasks.rules.decide import TASK_RULES
from coalition_tui.features.tasks.rules.fold import ENDED_KEPT, TASKS, board_of
from coalition_tui.features.tasks.rules.queue import duty_of, offered_to, state_of, why_of
from coalition_tui.features.tasks.runner.verdicts import Findings, verdict_on
from coalition_tui.features.tasks.shapes import Attempt, Held
from coalition_tui.protocol.commands import ChangeRoom, SettingsChange
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.parsing.questions import closing_question
from coalition_tui.protocol.payloads import Posted
from coalition_tui.protocol.turn import HOST, Turn
from coalition_tui.protocol.views import Member, Room
from coalition_tui.protocol.work import Work
from coalition_tui.room.decide import ROOM_RULES, decide
from coalition_tui.room.fold import Fold
from coalition_tui.runner.turns.state import Ending

NOW = "2026-01-01T00:00:00.000Z"
FOLD = Fold([TASKS])
OPERATORS = {"claude": "sam", "codex": "sam", "gemini": "ann"}
MEMBERS = [
    Member(id="sam", name="sam", kind="human", role="owner"),
    Member(id="ann", name="ann", kind="human"),
    *(Member(id=agent, name=agent, kind="agent", owner=owner) for agent, owner in OPERATORS.items()),
]
COMMIT = "a" * 40


class World:
    """A room, and the rules that must hold whenever an order is posted in it."""

    def __init__(self):
        self.room = self.empty = FOLD.with_parts(Room(id="lobby", members=MEMBERS))
        self.events = []
        self.orders = Counter()
        self.requeues = Counter()
        self.agreed = {}
        """By task and person, the words that they have written or accepted."""

    @property
    def board(self):
        return board_of(self.room)

    def run(self, actor, command):
        before = self.room
        try:
            drafts = decide(Turn(before, before.member(actor) or HOST, NOW, None), command, ROOM_RULES | TASK_RULES)
        except CoalitionError:
            return
        for draft in drafts:
            if isinstance(draft.payload, Posted) and draft.payload.task:
                self.check_order(draft)
            self.events.append(draft.as_event(self.room.seq + 1, NOW))
            self.room = FOLD.apply(self.room, self.events[-1])
        if drafts and isinstance(command, c.RetryTask | c.MoveTask):
            self.requeues[command.task] += 1
        if drafts and isinstance(command, c.AddTasks | c.EditTask | c.AcceptTask | c.MoveTask):
            task = self.board.task(getattr(command, "task", self.board.count))
            self.agreed[task.number, actor] = task.text

    def check_order(self, draft):
        task = self.board.task(draft.payload.task)
        (agent,) = draft.payload.to
        assert not self.room.settings.paused
        assert not task.ended
        assert not any(attempt.is_open for _, attempt in self.board.attempts_of(agent))
        assert all(self.board.task(number).ended == "done" for number in task.after)
        assert self.agreed.get((task.number, OPERATORS[agent])) == draft.payload.text
        assert OPERATORS[agent] in (draft.author.id, *draft.payload.backed_by)
        self.orders[task.number, agent if len(task.agents) > 1 else None] += 1

    def report(self, agent, **fields):
        if held := duty_of(self.room, self.room.member(agent)).held:
            self.run(agent, c.ReportTask(task=held.number, order=held.attempt.order, **fields))

    def take(self, agent):
        for task in offered_to(self.room, self.room.member(agent))[:1]:
            self.run(agent, c.StartTask(task=task.number))

    def play(self, moves):
        for name, who, what in moves:
            if name == "take":
                self.take(who)
            elif name == "report":
                self.report(who, **what)
            else:
                self.run(who, what)


agents = st.sampled_from(list(OPERATORS))
people = st.sampled_from(["sam", "sam", "ann"])
numbers = st.integers(1, 5)
some_agents = st.lists(agents, max_size=2)
after = st.lists(numbers, max_size=1)
words = st.sampled_from(["one", "two", "three"])
new_tasks = st.builds(c.NewTask, text=words, agents=some_agents, after=after | st.just([]))
reports = st.sampled_from(
    [
        {"phase": "working"},
        {"phase": "landing", "files": 1},
        {"phase": "review", "files": 1},
        {"phase": "asked", "why": "a question"},
        {"phase": "failed", "why": "an error"},
        {"phase": "failed", "why": "a stop", "holds_its_agent": True, "was_broken_off": True},
        {"phase": "done"},
        {"phase": "done", "commit": COMMIT},
    ]
)
of_people = st.one_of(
    *(st.builds(kind, task=numbers) for kind in (c.AcceptTask, c.FinishTask, c.DropTask, c.RetryTask, c.ForceTask)),
    st.builds(c.MoveTask, task=numbers, agent=agents),
    st.builds(c.PlaceTask, task=numbers, before=st.none() | numbers),
    st.builds(c.EditTask, task=numbers, text=st.none() | words, agents=st.none() | some_agents, after=after),
    st.booleans().map(lambda paused: ChangeRoom(settings=SettingsChange(paused=paused))),
)
adding = st.tuples(st.just("run"), people | agents, new_tasks.map(lambda task: c.AddTasks(tasks=[task])))
move = st.one_of(
    adding,
    st.tuples(st.just("run"), people, of_people),
    st.tuples(st.just("take"), agents, st.none()),
    st.tuples(st.just("run"), agents, st.builds(c.StartTask, task=numbers)),
    st.tuples(st.just("report"), agents, reports),
    st.tuples(st.just("run"), st.just("system"), st.builds(c.CutOffTask, task=numbers, agent=agents)),
)
days = st.builds(
    lambda first, rest: first + rest, st.lists(adding, min_size=3, max_size=5), st.lists(move, min_size=25)
)
quickly = settings(phases=[Phase.generate])  # Shrinking a day would take minutes.


@quickly
@given(days)
def test_a_task_is_ordered_once_unless_a_person_queues_it_again(moves):
    world = World()
    world.play(moves)
    assert all(count <= 1 + world.requeues[number] for (number, _), count in world.orders.items())


@quickly
@given(days)
def test_no_task_is_lost_or_stands_still_without_a_reason(moves):
    world = World()
    world.play(moves)
    assert sorted(task.number for task in world.board.tasks) == list(range(1, world.board.count + 1))
    for task in world.board.tasks:
        if state_of(world.room, task) in ("proposed", "waiting", "failed"):
            assert why_of(world.room, task, dict.fromkeys(OPERATORS, Work()))


@quickly
@given(days)
def test_every_task_can_still_be_brought_to_its_end(moves):
    world = World()
    world.play(moves)
    world.run("sam", ChangeRoom(settings=SettingsChange(paused=False)))
    for _ in range(2 * world.board.count + 2):
        for task in world.board.tasks:
            for person in ("sam", "ann"):
                world.run(person, c.RetryTask(task=task.number))
                world.run(person, c.AcceptTask(task=task.number))
        for agent in OPERATORS:
            world.take(agent)
            world.report(agent, phase="done", commit=COMMIT)
    are_retried_by_nobody = [task for task in world.board.tasks if len({OPERATORS[one] for one in task.agents}) > 1]
    if not are_retried_by_nobody:
        assert {state_of(world.room, task) for task in world.board.tasks} <= {"done"}


@quickly
@given(days)
def test_the_log_gives_the_same_tasks_again(moves):
    world = World()
    world.play(moves)
    room = world.empty
    for event in world.events:
        room = FOLD.with_parts(Room.model_validate_json(FOLD.apply(room, event).model_dump_json()))
    assert board_of(room) == world.board


def test_old_ended_tasks_leave_the_list_unless_one_waits_for_them():
    world = World()
    world.run("sam", c.AddTasks(tasks=[c.NewTask(text="first"), c.NewTask(text="second", after=[1])]))
    for number in (1, *range(3, ENDED_KEPT + 5)):
        if number > 1:
            world.run("sam", c.AddTasks(tasks=[c.NewTask(text="more")]))
        world.run("sam", c.DropTask(task=number))
    assert [task.number for task in world.board.tasks[:3]] == [1, 2, 5]


endings = st.builds(
    Ending,
    st.sampled_from(["finished", "failed", "not started", "stopped"]),
    st.just(()),
    st.sampled_from(["Done.", "Which?"]),
)


@given(st.lists(endings, min_size=1, max_size=3), st.integers(0, 1), st.booleans(), st.sampled_from(["", "no check"]))
def test_only_turns_that_end_well_are_done_or_land(seen, files, is_to_land, hindrance):
    held = Held(number=1, title="", attempt=Attempt(agent="a", order=1), is_to_land=is_to_land, follows_a_failure=False)
    phase = verdict_on(held, seen, Findings(files, why_not_landing=hindrance)).phase
    ended_well = seen[-1] == Ending("finished", (), "Done.") and {one.how for one in seen} <= {
        "finished",
        "not started",
    }
    assert (phase == "done") == (ended_well and not files)
    assert (phase == "landing") == bool(ended_well and files and is_to_land and not hindrance)


@pytest.mark.parametrize(
    ("answer", "asks"),
    [
        ("Which database should I use?", True),
        ("I looked.\n\n**Shall I go on?** Tell me.", True),
        ("Which one?\n\n1. SQLite\n2. PostgreSQL", True),
        ("どちらにしますか？", True),
        ("Why did it fail? A typo.\n\nIt is mended.", False),
        ("It matches `a? b` now.", False),
        ("See https://example.org/?q=1", False),
        ("Done.\n\n```\nx = a ? b : c\nreally?\n```", False),
        ('The prompt "Are you sure?" is gone.', False),
    ],
)
def test_a_question_at_the_end_is_found(answer, asks):
    assert bool(closing_question(answer)) == asks


@pytest.mark.parametrize(
    ("text", "tasks"),
    [
        ("- one\n- two", ["one", "two"]),
        ("\ufeff# Today\r\n\r\n1. one\r\n   more\r\n   - inner\r\n2) two\r\n", ["one\nmore\n- inner", "two"]),
        ("  * [ ] one\n  * [x] ticked\n  • two", ["one", "two"]),
        ("Mend the cart so that:\n- one\n- two", ["Mend the cart so that:\n- one\n- two"]),
        ("-1 is wrong\nas a total", ["-1 is wrong\nas a total"]),
        ("explain what --land does", ["explain what --land does"]),
    ],
)
def test_only_a_whole_list_becomes_several_tasks(text, tasks):
    assert [task.text for task in typed.tasks_in(text, c.NewTask(text="usual"))] == tasks


def test_options_hold_for_a_whole_list_or_for_one_item():
    tasks = typed.tasks_in("@claude --land\n- one\n- @codex @gemini two --after 1, 2", c.NewTask(text="usual"))
    assert [tuple(dict(task).values()) for task in tasks] == [
        ("one", ["claude"], [], True),
        ("two", ["codex", "gemini"], [1, 2], True),
    ]
