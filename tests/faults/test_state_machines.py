"""Random walks through the rules, checked against what must always hold."""

from contextlib import suppress

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule
from nacl.signing import SigningKey

from coalition_tui.features.party.shapes import Note, Report, Sheet
from coalition_tui.features.party.vault.curator import Curator, live_reports
from coalition_tui.features.table import commands as t
from coalition_tui.features.table.payloads import Begun, Voted
from coalition_tui.features.table.rules import signing
from coalition_tui.features.table.rules.decide import TABLE_RULES
from coalition_tui.features.table.rules.fold import TABLE
from coalition_tui.features.table.rules.planning import build_plans
from coalition_tui.features.table.rules.steps import next_step
from coalition_tui.features.table.shapes import AnsweredNeed, Content
from coalition_tui.protocol import clock
from coalition_tui.protocol import commands as c
from coalition_tui.protocol import payloads as p
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import Author
from coalition_tui.protocol.turn import HOST, Turn
from coalition_tui.room import fold
from coalition_tui.room.decide import ROOM_RULES, decide
from coalition_tui.room.replay import Replay
from coalition_tui.room.settings import founding
from coalition_tui.store import snapshots

MEMBERS = st.sampled_from(["sam", "ann", "bot", "aid"])

FOLD = fold.Fold([TABLE])


class Rules(RuleBasedStateMachine):
    """A room in memory. It is its own `Past`."""

    def __init__(self):
        super().__init__()
        self.room, self.messages, self.log, self.now = FOLD.new_room("r"), {}, [], "2026-01-05T10:00:00.000Z"
        self.replay = Replay(FOLD)
        self.append(founding(Author(id="sam", name="sam", kind="human"), c.CreateRoom(id="r")))
        self.run("sam", c.AddMember(id="ann", kind="human"))
        self.run("sam", c.AddMember(id="bot", kind="agent", owner="sam"))
        self.run("system", c.AddMember(id="aid", kind="agent", hosted="helper"))

    def message(self, seq):
        return self.messages.get(seq)

    def sent_with_key(self, author, key):
        return next((m for m in self.messages.values() if (m.author.id, m.key) == (author, key)), None)

    def before_last(self, count):
        return 0

    def append(self, drafts):
        for draft in drafts:
            event = draft.as_event(self.room.seq + 1, self.now)
            if event.type == p.Posted.TYPE:
                self.messages[event.seq] = fold.new_message(event)
            elif event.about:
                self.messages[event.about] = fold.change_message(self.messages[event.about], event)
            self.room = FOLD.apply(self.room, event)
            self.replay.next(event.model_dump_json())
            self.log.append(event)

    def run(self, who, command):
        if actor := HOST if who == "system" else self.room.member(who):
            with suppress(CoalitionError):
                drafts = decide(Turn(self.room, actor, self.now, self), command, {**ROOM_RULES, **TABLE_RULES})
                return self.append(drafts) or True
        return False

    @invariant()
    def the_log_and_a_snapshot_both_give_the_same_room(self):
        assert self.replay.room.replace(id="r") == self.room
        assert snapshots.loaded(snapshots.dumped(self.room), FOLD) == self.room


class TheRoom(Rules):
    def __init__(self):
        super().__init__()
        self.run("sam", c.ChangeRoom(settings=c.SettingsChange(loop_guard=3)))

    @rule(who=MEMBERS, key=st.sampled_from([None, "a", "b"]))
    def say(self, who, key):
        self.run(who, c.SendMessage(text="hi @sam", key=key))

    @rule(who=MEMBERS, pick=st.integers(0, 9), deed=st.sampled_from(["edit", "delete", "react", "unreact"]))
    def change(self, who, pick, deed):
        seq = [0, *self.messages][pick % (len(self.messages) + 1)]
        commands = {"edit": c.EditMessage(message=seq, text=f"by {who}"), "delete": c.DeleteMessage(message=seq)}
        self.run(who, commands.get(deed) or c.React(message=seq, reaction="ack", remove=deed == "unreact"))

    @rule(
        who=MEMBERS, name=st.sampled_from(["draft", "Draft ", "list"]), release=st.booleans(), wait=st.integers(0, 70)
    )
    def claim(self, who, name, release, wait):
        self.now = clock.later(self.now, wait)
        self.run(who, c.ClaimName(name=name, minutes=1, release=release))

    @rule(who=MEMBERS, whom=MEMBERS, role=st.sampled_from(["owner", "member", "viewer", None]))
    def manage(self, who, whom, role):
        self.run(who, c.ChangeMember(id=whom, role=role) if role else c.RemoveMember(id=whom))

    @invariant()
    def holds(self):
        room, messages = self.room, self.messages.values()
        assert {member.kind for member in room.members if member.role == "owner"} == {"human"}
        names = [claim.name.lower().strip() for claim in room.live_claims(self.now)]
        assert len(set(names)) == len(names) and all(room.member(claim.holder) for claim in room.claims)
        assert "agent " * 4 not in "".join(f"{m.author.kind} " for m in messages if m.author.kind != "system")
        keys = [(m.author.id, m.key) for m in messages if m.key]
        assert len(set(keys)) == len(keys)
        for message in (one for one in messages if one.author.kind != "system"):
            assert message.text in ("",) * message.deleted or message.text in ("hi @sam", f"by {message.author.id}")
            for name, count in message.reactions.items():
                assert (count.total, count.human) == (
                    len(set(message.reacted[name])),
                    len({"sam", "ann"} & {*message.reacted[name]}),
                )


class TheTable(Rules):
    """`advance` takes sensible steps, so that the wild ones are tried in every phase."""

    def __init__(self):
        super().__init__()
        self.run("sam", t.SetCharter(goal="ship the announcement", seats=4))

    def signed(self, who, plan=None):
        return signing.sign(SigningKey(who.encode().ljust(32)), signing.statement("r", self.room.table, who, plan))

    @rule(count=st.integers(1, 3), pick=st.integers(0, 2))
    def advance(self, count, pick):
        for _ in range(count):
            table = self.room.table
            needs = [
                AnsweredNeed(kind="draft", title="Write the draft", after=["n2"]),
                AnsweredNeed(kind="list", title="Make the checklist"),
            ]
            self.run("system", t.ReadNeeds(needs=needs, revision=table.charter.revision, made="rules"))
            for who in ("sam", "ann"):
                self.run(who, t.AcceptCharter(revision=table.charter.revision, **self.signed(who)))
            self.run("sam", t.Begin(helpers=True, agents=["bot"] if self.room.member("bot") else []))
            self.run("aid", t.SeatHelper(revision=table.charter.revision, specialty="list", **self.signed("aid")))
            for who in ("sam", "ann", "bot", "aid") if table.phase in ("brief", "offers") else ():
                self.run(who, t.FinishBrief())
                self.run(who, t.MakeOffer(need="n2" if who == "aid" else f"n{1 + pick % 2}", minutes=len(who) + pick))
            self.run("sam", t.GoOn()) if table.phase == "offers" else None
            if table.phase == "plans":
                self.run("system", t.ProposePlans(round=table.round, plans=build_plans(table), made="rules"))
                self.vote("sam", pick), self.vote("ann", pick)

    @rule(who=MEMBERS, pick=st.integers(0, 2))
    def vote(self, who, pick):
        if plans := (table := self.room.table).plans:
            plan = plans[pick % len(plans)]
            self.run(who, t.Vote(round=table.round, plan=plan.id, **self.signed(who, plan)))

    @rule(who=MEMBERS, need=st.sampled_from(["n1", "n2"]), deeds=st.lists(st.integers(0, 7), min_size=1, max_size=4))
    def work(self, who, need, deeds):
        for deed in deeds:
            table = self.room.table
            version = table.results[need].version if need in table.results else 0
            commands = [
                t.SubmitResult(need=need, content=Content(text="x")),
                t.Judge(need=need, version=version),
                t.MarkDone(need=need),
                t.Judge(need=need, version=version, note="again"),
                t.MakeOffer(need=need, minutes=5),
                t.Withdraw(need=need),
                t.Decline(round=table.round),
                t.Reopen(need=need),
            ]
            self.run(who, commands[deed])

    @rule(who=MEMBERS, seats=st.sampled_from([0, 0, 4, 5]))
    def upset(self, who, seats):
        self.run(who, t.SetCharter(goal="ship the announcement", seats=seats) if seats else c.RemoveMember(id=who))

    @invariant()
    def holds(self):
        table = self.room.table
        assert len(table.seats) <= table.charter.seats and set(table.deciders) <= {"sam", "ann"}
        assert table.results.keys() <= table.tasks.keys() and all(
            table.results[n].status == "accepted" for n in table.done
        )
        for need, seat in table.tasks.items():
            assert need in table.done or any(offer.seat == seat for offer in table.offers_on(need))
        assert all(offer.need == "n2" for offer in table.offers if offer.seat == "aid")
        assert all(next_step(table, member).text for member in self.room.members)
        for event in self.log:
            if event.type in (Voted.TYPE, Begun.TYPE) or "status" in event.data:
                assert event.author.kind == "human"


def test_a_repeat_that_is_overruled_after_a_retag_is_kept_once():
    state = TheCurator()
    state.retag([])
    state.report("boss", "a")
    state.report("one", "b")
    state.retag(["housing"])
    state.report("one", "b")
    assert [one.src for one in state.fact.history] == ["episode 2", "episode 3"]


class TheCurator(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.curator = Curator({"sam"}, {agent: Sheet(id=agent, authority=["housing"]) for agent in ("boss", "chief")})
        self.count = 0
        self.note, self.fact, self.said, self.persons = Note(name="n", path="n.md", tags=["Housing"]), None, set(), None

    @rule(tags=st.sampled_from([[], ["housing"]]))
    def retag(self, tags):
        self.note = self.note.replace(tags=tags)

    @rule(by=st.sampled_from(["sam", "boss", "chief", "one", "two", "k1", "k2"]), value=st.sampled_from("abc"))
    def report(self, by, value):
        self.count += 1
        report = Report(value=value, by=by, src=f"episode {self.count}", voice="key" * by.startswith("k"))
        before, fact = self.fact, self.curator.judge(self.note, self.fact, report)
        assert self.curator.judge(self.note, fact, report) == fact
        self.fact, self.persons = fact, value if by == "sam" else self.persons
        self.said.add(value)
        assert {one.value for one in (*live_reports(fact), *fact.history)} == self.said
        voices = [one.voice or one.by for one in live_reports(fact)]
        assert len(set(voices)) == len(voices)
        if self.persons:
            assert (fact.value, fact.status) == (self.persons, "canon")
            assert self.curator.in_dispute(fact) or value == self.persons
        elif by in ("boss", "chief") and self.note.tags:
            assert fact.status == "disputed" or (fact.value, fact.status) == (value, "canon")
        elif fact.status == "canon" and not (before and (before.status, before.value) == ("canon", fact.value)):
            assert fact.also or self.curator.rank(fact, self.note)


TestRoom, TestTable, TestCurator = TheRoom.TestCase, TheTable.TestCase, TheCurator.TestCase
