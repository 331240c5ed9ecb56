"""What the app and the shell share for looking into calls: comparing two runs, and calling a tool by hand."""
