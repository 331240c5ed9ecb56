"""The Table's events in words, for plain mode and the demo."""

from coalition_tui.features.table import payloads as p
from coalition_tui.protocol.events import Payload


def describe(payload: Payload) -> str | None:
    match payload:
        case p.Seated():
            return f"seated {payload.member} ({'helper agent' if payload.kind == 'helper' else payload.kind})"
        case p.NeedsSet():
            return "set the needs: " + ", ".join(f"{need.id} {need.title}" for need in payload.needs)
        case p.Begun():
            return "began the Table"
        case p.Offered():
            terms = ", ".join(f"{offer.need} ({offer.minutes} min, {offer.effort})" for offer in payload.offers)
            return f"offered for {payload.seat}: {terms or 'nothing'}"
        case p.Withdrawn():
            return f"took back {payload.seat}'s offer on {payload.need}"
        case p.TimesFound():
            return f"published {len(payload.common or ())} common half hours"
        case p.PlansProposed():
            left_out = ", ".join(payload.plans[0].leaves_out) if payload.plans else ""
            names = ", ".join(plan.name for plan in payload.plans)
            return f"proposed: {names}" + (f" (nobody has offered on {left_out})" if left_out else "")
        case p.Voted():
            return f"signed a yes to {payload.plan}"
        case p.ResultMade():
            return f"handed in a result for {payload.need}"
        case p.AnswerSetAside() if payload.reason:
            return f"set the model's {payload.step} aside. {payload.reason}"
        case p.ResultChanged(status="made"):
            return f"reopened the result for {payload.need}"
        case p.ResultChanged():
            return f"{payload.status or 'laid out'} the result for {payload.need}"
        case p.NeedDone():
            return f"marked {payload.need} done"
    return None
