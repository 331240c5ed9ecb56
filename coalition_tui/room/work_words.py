"""An agent's state in words."""

from coalition_tui.protocol import clock
from coalition_tui.protocol.text import one_line, plural
from coalition_tui.protocol.views import Member
from coalition_tui.protocol.work import Cost, Setup, TurnOutcome, Work


def elapsed(since: str, now: str) -> str:
    minutes, seconds = divmod(max(0, int(clock.seconds_between(since, now))), 60)
    if minutes < 60:
        return f"{minutes}:{seconds:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def state_words(work: Work, now: str, *, is_yours: bool) -> str:
    if work.stopping:
        return "stopping"
    if work.state == "working":
        return f"working {elapsed(work.since, now)}"
    if work.state == "blocked":
        return f"{'needs you' if is_yours else 'blocked'} {elapsed(work.since, now)}"
    if work.commands:
        return f"{work.state}, {plural(work.commands, 'command')} running"
    return work.state


def token_words(tokens: int) -> str:
    if tokens >= 1_000_000:
        return f"{tokens / 1_000_000:.1f}M tokens"
    if tokens >= 100_000:
        return f"{tokens / 1000:.0f}k tokens"
    if tokens >= 1000:
        return f"{tokens / 1000:.1f}k tokens"
    if tokens:
        return f"{tokens} tokens"
    return ""


def cost_words(cost: Cost | None) -> str:
    if cost is None:
        return ""
    amount = f"{cost.amount:,.2f}"
    if 0 < cost.amount < 0.1:
        amount = f"{cost.amount:.3f}"
    if cost.currency == "USD":
        return f"${amount}"
    return f"{amount} {one_line(cost.currency, 12)}"


def context_words(setup: Setup | None) -> str:
    if setup and setup.context:
        return f"context {setup.context.percent}%"
    return ""


def setup_words(setup: Setup | None) -> list[str]:
    """Its model, mode, context and cost, as far as it tells them."""
    if setup is None:
        return []
    mode = setup.mode and f"mode {one_line(setup.mode, 40)}"
    words = [one_line(setup.model, 40), mode, context_words(setup), cost_words(setup.cost)]
    return [word for word in words if word]


def step_words(work: Work) -> str:
    if work.steps:
        return f"{work.steps_done} of {work.steps} steps"
    return ""


def who_wakes(member: Member, work: Work, you: str) -> str:
    if not work.wakes:
        return "steering waits for its next turn"
    if work.anyone:
        return "anyone wakes it"
    if member.owner == you:
        return "only you wake it"
    return f"only {member.owner} wakes it"


def changes_words(outcome: TurnOutcome) -> str:
    if not outcome.turn:
        return f"changes unknown: {outcome.why_unknown}"
    if not outcome.files:
        return "no file changed"
    if outcome.added or outcome.removed:
        return f"{plural(outcome.files, 'file')} +{outcome.added:,} −{outcome.removed:,}"
    return plural(outcome.files, "file")


def calls_words(outcome: TurnOutcome) -> str:
    counts = {"failed": outcome.failed, "running": outcome.running}
    return ", ".join([plural(outcome.calls, "call"), *(f"{count:,} {word}" for word, count in counts.items() if count)])


def sharing_words(outcome: TurnOutcome) -> str:
    if outcome.is_shared and outcome.files:
        return "in a shared folder"
    return ""


def outcome_words(outcome: TurnOutcome) -> str:
    return " · ".join(filter(None, [changes_words(outcome), calls_words(outcome), sharing_words(outcome)]))
