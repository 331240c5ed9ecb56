"""The app's dealings with the terminal and with Textual."""
