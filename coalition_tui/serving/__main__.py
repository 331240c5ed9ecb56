"""The local host, as `client.local` starts it. What it prints is what the starter reports."""

import gc
import sys


def main() -> None:
    gc.set_threshold(100_000)  # As for the command, and so before the imports.
    from coalition_tui.home import Home
    from coalition_tui.protocol.errors import CoalitionError
    from coalition_tui.serving.listening import Listen
    from coalition_tui.serving.process import run_host
    from coalition_tui.settings import load_settings

    try:
        home = Home.find()
        run_host(home, load_settings(home), Listen(), "local")
    except CoalitionError as error:
        sys.exit(error.message)


main()
