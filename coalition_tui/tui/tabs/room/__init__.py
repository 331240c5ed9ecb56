"""The Room tab: the transcript and the composer."""
