"""Offers, the plans that code builds from them, and the people's decision."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import product

from coalition_tui.features.table import commands as c
from coalition_tui.features.table import payloads as p
from coalition_tui.features.table.rules import signing
from coalition_tui.features.table.rules.checks import begun_seat, expect, find_need, require_decider
from coalition_tui.features.table.shapes import Offer, Plan, Table, Terms
from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.protocol.events import SYSTEM, Draft
from coalition_tui.protocol.payloads import announcement
from coalition_tui.protocol.turn import Turn

# Every combination is tried, so each need keeps only its quickest offers and its best-fitting one.
_QUICKEST = 5
_EFFORT = {"low": 1, "medium": 2, "high": 3}


def offer(turn: Turn, table: Table, command: c.MakeOffer | c.MakeOffers) -> list[Draft]:
    seat = begun_seat(table, turn.actor.id)
    if isinstance(command, c.MakeOffers):
        offers = command.offers
    else:
        offers = [Terms(**dict(command))]
    if isinstance(command, c.MakeOffers):
        # What a person offered by hand stands, and so does what has been planned meanwhile.
        settled = {*table.tasks, *(made.need for made in table.offers if made.seat == seat.member)}
        offers = [terms for terms in offers if terms.need not in settled]
        if seat.member in table.offered:
            return []
    for terms in offers:
        need = find_need(table, terms.need)
        expect(need.id not in table.tasks, f"{need.id} is planned already, for {table.tasks.get(need.id)}.")
        if seat.specialty not in (None, need.kind):
            raise CoalitionError("forbidden", f"{seat.member} serves only needs of the kind {seat.specialty}.")
    last = turn.actor.kind == "agent"
    return [turn.draft(p.Offered(seat=seat.member, offers=offers, last=last))]


def withdraw(turn: Turn, table: Table, command: c.Withdraw) -> list[Draft]:
    seat = begun_seat(table, turn.actor.id)
    need = find_need(table, command.need)
    expect(need.id not in table.done, f"{need.id} is done already.")
    expect(any(made.seat == seat.member for made in table.offers_on(need.id)), f"You have no offer on {need.id}.")
    line = announcement(f'{seat.label} took back the offer on "{need.title}".')
    return [turn.draft(p.Withdrawn(seat=seat.member, need=need.id)), line]


def loads(table: Table, tasks: dict[str, str]) -> Counter[str]:
    """Each seat's minutes."""
    minutes: Counter[str] = Counter()
    for made in table.offers:
        if tasks.get(made.need) == made.seat:
            minutes[made.seat] += made.minutes
    return minutes


def build_plans(table: Table) -> list[Plan]:
    """Up to three different plans for the unplanned needs. What was turned down comes back last."""
    settled = loads(table, table.tasks)

    def minutes(choice: Sequence[Offer]) -> int:
        return sum(made.minutes for made in choice)

    def unevenness(choice: Sequence[Offer]) -> tuple[int, int]:
        load = dict(settled)
        for made in choice:
            load[made.seat] = load.get(made.seat, 0) + made.minutes
        return max(load.values()), sum(one * one for one in load.values())

    aims: dict[str, tuple[str, Callable[[Sequence[Offer]], tuple[int, ...]]]] = {
        "least-time": ("Least time", lambda choice: (minutes(choice), *unevenness(choice))),
        "even-load": ("Most even load", lambda choice: (*unevenness(choice), minutes(choice))),
        "best-fit": ("Best fit", lambda choice: (-sum(4 * o.fit - _EFFORT[o.effort] for o in choice), minutes(choice))),
    }
    choices = list(product(*(_candidates(table, need.id) for need in table.unplanned)))
    fresh = [choice for choice in choices if not any(no.items() <= _tasks(choice).items() for no in table.rejected)]
    left_out = [need.id for need in table.needs if need.id not in table.tasks and not table.offers_on(need.id)]
    plans: list[Plan] = []
    for plan_id, (name, cost) in aims.items():
        best = min(fresh or choices, key=cost)
        if all(plan.tasks != _tasks(best) for plan in plans):
            why = f"{minutes(best)} minutes in all, and at most {unevenness(best)[0]} for any one seat."
            plan = {"id": plan_id, "name": name, "why": why, "tasks": _tasks(best), "leaves_out": left_out}
            plans.append(Plan.model_validate(plan))
    return plans


def _tasks(choice: Sequence[Offer]) -> dict[str, str]:
    return {made.need: made.seat for made in choice}


def _candidates(table: Table, need_id: str) -> list[Offer]:
    offers = sorted(table.offers_on(need_id), key=lambda made: made.minutes)
    fittest = max(offers, key=lambda made: (made.fit, -_EFFORT[made.effort]))
    return list(dict.fromkeys([*offers[:_QUICKEST], fittest]))


def propose(turn: Turn, table: Table, command: c.ProposePlans) -> list[Draft]:
    turn.require_host("propose plans")
    if table.phase != "plans" or table.plans or command.round != table.round:
        return []
    return [turn.draft(p.PlansProposed(plans=command.plans, made=command.made))]


def _require_round(turn: Turn, table: Table, number: int) -> None:
    require_decider(turn, table, "decide on a plan")
    expect(table.plans and number == table.round, "The plans have changed. Read them again before you decide.")


def vote(turn: Turn, table: Table, command: c.Vote) -> list[Draft]:
    _require_round(turn, table, command.round)
    plans = {plan.id: plan for plan in table.plans}
    person = turn.actor.id
    plan = next((plan for plan in table.plans if plan.id == command.plan), None)
    if plan is None:
        raise CoalitionError("not_found", f"No such plan. There are: {', '.join(plans)}.")
    signing.verify(table, person, command, signing.statement(turn.room.id, table, person, plan))
    drafts = [
        turn.draft(
            p.Voted(person=person, round=command.round, plan=plan.id, key=command.key, signature=command.signature)
        )
    ]
    votes = {**table.votes, person: plan.id}
    if set(table.deciders) - votes.keys():
        return drafts
    # What every signed plan says stands. On a split, the rest is planned again.
    chosen = [one for one in table.plans if one.id in votes.values()]
    agreed = {need: seat for need, seat in plan.tasks.items() if all(one.tasks[need] == seat for one in chosen)}
    split = [{need: seat for need, seat in one.tasks.items() if need not in agreed} for one in chosen]
    drafts.append(Draft(SYSTEM, p.Planned(tasks=agreed, rejected=list(filter(None, split)))))
    if any(split):
        drafts.append(announcement(f"People are split on {table.titles(split[0])}, which is planned again."))
    return drafts


def decline(turn: Turn, table: Table, command: c.Decline) -> list[Draft]:
    _require_round(turn, table, command.round)
    needs = command.needs or list(table.plans[0].tasks)
    expect(set(needs) <= table.plans[0].tasks.keys(), "These plans do not cover that need.")
    rejected = [{need: plan.tasks[need] for need in needs} for plan in table.plans]
    line = announcement(f"{turn.actor.id} said no to the plans for {table.titles(needs)}.")
    return [turn.draft(p.Planned(tasks={}, rejected=rejected)), line]
