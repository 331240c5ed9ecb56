"""The command's entry point."""

import gc
import sys


def main() -> None:
    # Imports make next to no garbage, and looking for it would add a fifth to every start.
    gc.set_threshold(100_000)
    if sys.argv[1:2] == ["wrap"]:
        from coalition_tui.local.program import wrap_through_a_fork

        wrap_through_a_fork(sys.argv[1:])
    from coalition_tui import cli

    cli.main()


if __name__ == "__main__":
    main()
