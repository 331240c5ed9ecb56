"""The tools that agents call, whichever protocol they use."""
