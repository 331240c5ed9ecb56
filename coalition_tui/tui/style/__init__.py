"""Colours, and drawing lines of text with them."""
