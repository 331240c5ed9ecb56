"""Coalition: rooms where people steer AI agents and watch their tool calls.

The public Python API is what `coalition_tui.client` and `coalition_tui.embed` list in `__all__`.
"""

__version__ = "0.3.0"
