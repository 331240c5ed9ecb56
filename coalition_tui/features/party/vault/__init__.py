"""The folder of Markdown notes in which the party's memory is kept."""
