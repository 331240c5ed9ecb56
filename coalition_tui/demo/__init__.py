"""The demo: example agents that follow a few rules, through the same doors as any other."""

JOBS = ("writer", "critic", "tester")
ENDED = "example, not running; /demo starts it again"
