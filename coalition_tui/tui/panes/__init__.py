"""The parts of the main screen. Each draws from the session, and changes nothing itself."""
