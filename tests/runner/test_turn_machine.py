"""The turn machine, with its events in every order that a room, a host and an agent can give them."""

from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from coalition_tui.protocol.events import Author
from coalition_tui.protocol.views import Message
from coalition_tui.runner.turns import effects as fx
from coalition_tui.runner.turns import events as ev
from coalition_tui.runner.turns.machine import step
from coalition_tui.runner.turns.state import Audience, Hold, Order, Phase, PrivateWord, Rules, State, Stop, Timer

SAM = Author(id="sam", name="sam", kind="human")
PRIVATE = "private"


class World:
    """All that lies around the machine. It answers each effect some time later, and checks the rules as it goes."""

    def __init__(self, rules, has_hooks):
        self.state = State(rules, takes_prompts=not has_hooks, takes_steering=not has_hooks)
        self.has_hooks = has_hooks
        self.seq = 0
        self.hold = Hold.NONE
        self.under_way = []
        """Results of effects, which may come in any order."""
        self.host_queue = []
        """The host's answers, which come in order."""
        self.is_working = False
        self.knows_secrets = False
        self.is_typed = False
        self.is_told_to_stop = False
        self.offer = None
        self.steered = ()
        self.copies = Counter()
        """By order, how often the agent has been given it in this attempt."""
        self.shown = {}
        self.withdrawn = set()
        self.words = set()
        self.answers = Counter()
        self.has_run = False

    def send(self, event):
        self.state, effects = step(self.state, event)
        for effect in effects:
            self.carry_out(effect)

    def carry_out(self, effect):
        match effect:
            case fx.Open(turn):
                self.under_way.append(ev.Opened(turn))
            case fx.StartTimer(timer, turn):
                self.under_way.append(ev.TimerFired(timer, turn))
            case fx.Prompt() | fx.Steer():
                self.take_offer(effect)
            case fx.Cancel() | fx.Kill():
                assert self.is_working
                self.is_told_to_stop = True
            case fx.BeginRun(turn, orders, through):
                assert orders and all(one.worded > through for one in self.state.waiting if one not in orders)
                self.has_run = True
                self.host_queue.append(ev.RunBegun(turn))
            case fx.PostAnswer() | fx.PostFailure() | fx.EndRun():
                self.end_run(effect)
            case fx.MarkDelivered(orders):
                assert all(self.copies[order.seq] == 1 for order in orders), "marked, but not given"
                self.shown |= {order.seq: "delivered" for order in orders}
            case fx.MarkUndelivered(orders, are_dropped):
                self.shown |= {order.seq: "dropped" if are_dropped else "waiting" for order in orders}
            case fx.AnswerInPrivate(words):
                self.answers.update(word.id for word in words)

    def take_offer(self, offer):
        assert self.hold is not Hold.PAUSED, "a prompt while paused"
        assert self.offer is None and not self.is_told_to_stop
        is_a_new_turn = isinstance(offer, fx.Prompt) and not self.is_typed
        assert self.is_working != is_a_new_turn
        assert not (is_a_new_turn and offer.orders) or self.has_run, "a prompt that the host does not know of"
        assert not offer.orders or self.hold is Hold.NONE
        assert len(offer.orders) < 2 or sum(order.size for order in offer.orders) <= self.state.rules.most_characters
        self.knows_secrets = self.knows_secrets or (isinstance(offer, fx.Prompt) and offer.is_private)
        self.is_working = True
        self.offer = offer

    def end_run(self, effect):
        assert self.has_run, "a run that ends twice"
        assert PRIVATE not in repr(effect), "a private word is posted"
        self.has_run = False
        self.host_queue.append(ev.Posted())
        if isinstance(effect, fx.PostFailure) and (effect.is_tried_again or not effect.failure.has_started):
            self.forget(effect.orders)

    def forget(self, orders):
        for order in orders:
            self.copies[order.seq] = 0

    # What people do

    def order(self, choice):
        self.seq += 1
        message = Message(seq=self.seq, at="", author=SAM, text="")
        self.shown[self.seq] = "waiting"
        self.send(ev.Ordered(Order(message, size=40_000 * (choice % 3), may_steer=choice % 2 == 0)))

    def delete(self, choice):
        if self.state.waiting:
            seq = self.state.waiting[choice % len(self.state.waiting)].seq
            self.withdrawn.add(seq)
            self.send(ev.Withdrawn(seq))

    def tell(self, _):
        word = PrivateWord(str(len(self.words)), PRIVATE)
        self.words.add(word.id)
        self.send(ev.Told(word))

    def change_hold(self, choice):
        self.hold = [Hold.NONE, Hold.PAUSED, Hold.NONE, Hold.PAUSED, Hold.SILENCED][choice % 5]
        self.send(ev.HoldChanged(self.hold))

    def interrupt(self, choice):
        begun = self.state.turns_begun
        self.send(ev.Interrupted([None, self.seq][choice % 2]))
        assert self.state.phase is not Phase.OPENING or self.state.turn.number > begun, "an opening that goes on"
        assert self.is_told_to_stop or not self.is_working, "an interrupt that does not arrive"

    # What the host and the clock do

    def result(self, choice):
        if self.under_way:
            event = self.under_way.pop(choice % len(self.under_way))
            if isinstance(event, ev.Opened) and choice == 7:
                event = ev.NotOpened(event.turn, ev.Failed("no program", has_started=False))
            self.send(event)

    def host_answers(self, _):
        if self.host_queue:
            self.send(self.host_queue.pop(0))

    # What the agent does

    def take(self, choice):
        offer = self.offer
        self.offer = None
        if isinstance(offer, fx.Steer) and choice == 7:
            self.send(ev.SteerRefused())
        elif offer:
            self.copies.update(order.seq for order in offer.orders)
            assert all(self.copies[order.seq] == 1 for order in offer.orders), "an order arrives twice"
            self.steered = offer.orders if isinstance(offer, fx.Steer) else ()
            self.send(ev.SteerTaken() if isinstance(offer, fx.Steer) else ev.PromptSent())

    def wake(self, choice):
        if self.is_working and not self.has_hooks:
            self.knows_secrets = True
            self.send(ev.HeardPrivateWork())
        elif not self.is_told_to_stop:
            audience = Audience.BOTH if self.has_hooks else [Audience.ROOM, Audience.OPERATOR][choice % 2]
            self.is_working = True
            self.is_typed = self.has_hooks
            self.knows_secrets = self.knows_secrets or audience is not Audience.ROOM
            self.send(ev.BeganByItself(audience))

    def hook(self, choice):
        if self.has_hooks:
            self.send(ev.Reachable(by_prompt=choice % 2 == 0, by_steering=choice % 2 == 1))

    def end(self, choice):
        if not self.is_working:
            return
        said = PRIVATE if self.knows_secrets else "public"
        outcome = [ev.Answered(said), ev.Failed("it broke", printed=said), ev.Answered(said, "marked")][choice % 3]
        if isinstance(outcome, ev.Answered) and isinstance(self.offer, fx.Prompt) and not self.has_hooks:
            self.take(0)
        if self.is_told_to_stop and choice < 6:
            outcome = self.cut_off(said, choice)
        self.is_working = self.is_typed = self.is_told_to_stop = self.knows_secrets = False
        self.offer = None
        self.steered = ()
        self.send(ev.Ended(outcome))

    def cut_off(self, said, choice):
        turn = self.state.turn
        if choice == 1 and self.steered:
            self.forget(self.steered)
            self.send(ev.SteerLost(self.steered))
        loses_the_prompt = choice == 2 and turn.stop is Stop.PAUSED
        if loses_the_prompt:
            self.forget(order for order in turn.orders if order not in turn.inherited)
        return ev.Stopped(said, loses_the_prompt)

    def check(self):
        is_paused = self.hold is Hold.PAUSED and self.state.rules.can_pause
        assert self.is_told_to_stop or not (is_paused and self.is_working and not self.is_typed), "a pause is ignored"
        is_under_way = self.state.phase in (Phase.RUNNING, Phase.STOPPING)
        assert is_under_way == self.is_working

    def come_to_rest(self):
        """The room is free, the agent does as it is told, and one more order takes along any that could not start."""
        self.change_hold(0)
        self.order(0)
        for _ in range(300):
            self.under_way = [event for event in self.under_way if getattr(event, "timer", None) is not Timer.TIMEOUT]
            for move in (self.hook, self.result, self.host_answers, self.take, self.end):
                move(0)
            if self.state.phase is Phase.IDLE and not (self.under_way or self.host_queue):
                self.hook(0)
                if self.state.phase is Phase.IDLE:
                    return
        raise AssertionError("it never comes to rest")


MOVES = ["order", "delete", "tell", "change_hold", "interrupt", "wake", "hook", "end"]
MOVES += ["order", "hook", *["result", "host_answers", "take"] * 3]
RULES = st.builds(
    Rules,
    can_pause=st.booleans(),
    retries=st.integers(0, 1),
    timeout=st.sampled_from([None, 5]),
    stop_seconds=st.just(1),
)


def played(rules, has_hooks, script):
    """Each byte of the script is a move and a choice within it. Bytes are far quicker to draw than lists."""
    world = World(rules, has_hooks)
    for byte in script:
        choice, move = divmod(byte, len(MOVES))
        getattr(world, MOVES[move])(choice % 8)
        world.check()
    return world


@settings(max_examples=settings().max_examples * 10)
@given(RULES, st.booleans(), st.binary(min_size=60, max_size=60))
def test_every_order_arrives_once_or_is_shown_as_not_delivered_and_every_run_ends(rules, has_hooks, script):
    world = played(rules, has_hooks, script)
    world.come_to_rest()
    assert not world.has_run
    for seq, shown in world.shown.items():
        assert shown != "waiting" or seq in world.withdrawn, f"order {seq} is lost"
    assert world.answers == Counter(world.words)


@settings(max_examples=settings().max_examples * 4)
@given(RULES, st.booleans(), st.binary(min_size=40, max_size=40))
def test_closing_stops_the_turn_ends_its_run_and_keeps_every_private_word(rules, has_hooks, script):
    world = played(rules, has_hooks, script)
    world.send(ev.Closing())
    assert world.is_told_to_stop or not world.is_working
    world.end(0)
    assert world.state.turn is None and not world.has_run
    kept = {word.id for word in (*world.state.unsent_words, *world.state.paused_words)}
    assert kept | set(world.answers) == world.words


def test_a_turn_that_always_fails_before_its_prompt_is_tried_three_times():
    world = World(Rules(), has_hooks=False)
    world.order(0)
    world.tell(0)
    failures = 0
    while world.under_way or world.host_queue or world.is_working:
        failures += world.is_working
        assert failures <= 1 + 3
        for move in (world.end, world.result, world.host_answers):
            move(1)
    assert (failures, world.shown) == (1 + 3, {1: "waiting"})
