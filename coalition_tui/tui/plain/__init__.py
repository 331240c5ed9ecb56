"""The app, line by line: for screen readers and dumb terminals. It never moves the cursor."""
