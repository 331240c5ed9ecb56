"""The Table: a room's work from a goal to finished results."""
