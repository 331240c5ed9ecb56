"""The environment of an agent's process."""

import os

from coalition_tui.connection.endpoints import Endpoint, Server


def environment_without_token() -> dict[str, str]:
    """This process's environment, for one that outlives it. Any agent could read a token in there."""
    return {name: value for name, value in os.environ.items() if name != "COALITION_TOKEN"}


def agents_variables(endpoint: Endpoint, agent: str, room: str) -> dict[str, str]:
    """With these and a way to its token, any `coalition` command that the agent runs acts as the agent."""
    variables = {"COALITION_AGENT": agent, "COALITION_ROOM": room, "COALITION_SERVER": "local"}
    if isinstance(endpoint, Server):
        variables["COALITION_SERVER"] = endpoint.address.url
        if endpoint.address.ca:
            variables["COALITION_CA"] = endpoint.address.ca
    return variables
