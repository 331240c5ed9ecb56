"""The panes and bars that tabs share. Each draws from the session, and changes nothing itself."""
