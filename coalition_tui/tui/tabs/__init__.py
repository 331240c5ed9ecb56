"""The app's own tabs, a folder for each. Features bring theirs."""
