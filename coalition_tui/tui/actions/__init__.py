"""The actions that work both in the full app and in plain mode, one module for each subject."""

from collections.abc import Sequence

from coalition_tui.tui.action import Action
from coalition_tui.tui.actions import (
    catching_up,
    general,
    inspecting,
    landing,
    members,
    messages,
    options,
    projects,
    requests,
    reviewing,
    rooms,
    shell,
    team,
)
from coalition_tui.tui.view import AppFeature


def shared_actions(features: Sequence[AppFeature]) -> list[Action]:
    own = [
        *general.action,
        *rooms.action,
        *team.action,
        *shell.action,
        *options.action,
        *projects.action,
        *reviewing.action,
        *landing.action,
        *inspecting.action,
        *requests.action,
        *members.action,
        *messages.action,
        *catching_up.action,
    ]
    return own + [action for feature in features for action in feature.actions]
