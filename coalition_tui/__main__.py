from coalition_tui.cli import main

main()
