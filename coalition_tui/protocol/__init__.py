"""The words that host and client share: ids, limits, errors, events, commands and views."""
