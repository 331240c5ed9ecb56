"""The command's entry point."""

import gc


def main() -> None:
    # Imports make next to no garbage, and looking for it would add a fifth to every start.
    gc.set_threshold(100_000)
    from coalition_tui import cli

    cli.main()


if __name__ == "__main__":
    main()
