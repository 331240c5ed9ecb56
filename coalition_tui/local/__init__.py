"""This machine: the home folder, the settings, and the host that runs there."""
