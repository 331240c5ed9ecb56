"""An agent's work on its way to the main branch: projects, each turn's changes, checks, clashes and landing.

All of it is files and git on the agent's own machine. It needs no host, and no diff leaves through one.
"""
