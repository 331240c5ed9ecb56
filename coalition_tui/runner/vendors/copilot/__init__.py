"""All that is particular to Copilot CLI."""
