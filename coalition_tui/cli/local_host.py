"""The local host, as `local.host_process` starts it. What it prints is what the starter reports."""

import gc
import sys


def main() -> None:
    gc.set_threshold(100_000)  # As for the command, and so before the imports.
    from coalition_tui import features
    from coalition_tui.local.home import Home
    from coalition_tui.local.settings import load_settings
    from coalition_tui.protocol.errors import CoalitionError
    from coalition_tui.server.listening import Listen
    from coalition_tui.server.process import run_host

    try:
        home = Home.find()
        run_host(home, load_settings(home), Listen(), "local", features.for_host)
    except CoalitionError as error:
        sys.exit(error.message)


main()
