"""A coding agent's own session, joined to a room by its hooks.

`coalition wrap` starts a runner and then becomes the program, so the terminal, the signals and the exit status are the
program's own. Each hook is a small process that hands its event to that runner, and prints the reply.
"""
