"""Running an action, the same way for a key, a click, the palette and a slash command."""

import inspect

from coalition_tui.protocol.errors import CoalitionError
from coalition_tui.tui.action import Action
from coalition_tui.tui.context import Context


def start(context: Context, action: Action, text: str = "") -> object:
    """What the action returns, which may be a coroutine."""
    name = f"/{action.slash}" if action.slash else f'"{action.title}"'
    if not action.is_available(context):
        if context.view.in_browser:
            hint = " A browser cannot reach the machine's files or programs."
        else:
            hint = ""
        raise CoalitionError("forbidden", f"{name} is not available here.{hint}")
    if text and not action.usage:
        raise CoalitionError("usage", f"{name} takes nothing after it. To post this, begin with //")
    return action.start(context, text)


async def run(context: Context, action: Action, text: str = "") -> None:
    outcome = start(context, action, text)
    if inspect.isawaitable(outcome):
        await outcome
