"""The party: whose word counts, and the folder of Markdown notes in which that is kept."""
