"""The demo: example agents that follow a few rules, on a scratch folder, under the same runner as real ones."""

JOBS = ("writer", "critic", "tester")
TOPIC = "Steer three rule-driven example agents"
