"""The windows in which the app asks its questions."""
