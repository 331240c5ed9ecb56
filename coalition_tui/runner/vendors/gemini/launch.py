"""Launching Gemini CLI as an ACP agent."""

from dataclasses import replace

from coalition_tui.runner.program import NotStarted
from coalition_tui.runner.vendors.gemini import settings
from coalition_tui.runner.vendors.launch import USES_TOOLS_UNASKED, Launch


async def prepare(launch: Launch) -> Launch:
    is_trusted = settings.is_trusted(launch.project)
    if file := settings.file_with_a_guard([launch.project, launch.folder] if is_trusted else []):
        raise NotStarted(
            "your guards would not run",
            f"{file} has a BeforeTool hook, and Gemini CLI skips those when another program drives it. "
            "Use `coalition wrap gemini`, which keeps them.",
        )
    environment = dict(launch.environment)
    if launch.folder != launch.project:
        trust_file = launch.scratch / "trustedFolders.json"
        settings.write_trust_for(launch.folder, trust_file, trusted=is_trusted)
        environment[settings.TRUST_FILE_VARIABLE] = str(trust_file)
    untrusted = f"Gemini CLI does not trust {launch.project}, so it has neither the room's tools nor GEMINI.md."
    return replace(
        launch,
        command=[*launch.command, *settings.deny_flags(launch.off_limits, launch.scratch)],
        environment=environment,
        sigils="",  # Over ACP it takes text as text.
        about_tools=USES_TOOLS_UNASKED if is_trusted else untrusted,
    )
