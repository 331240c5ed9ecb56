"""A message's text as rows on screen.

Agents read a message's source, so a person must be able to see all of it. This is therefore no Markdown parser. It goes
line by line, takes away only the marks that it is sure of, and shows all else as it was typed.
"""
