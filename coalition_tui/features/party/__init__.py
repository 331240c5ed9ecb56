"""The party: one memory that agents share, with rules for whose word counts."""
