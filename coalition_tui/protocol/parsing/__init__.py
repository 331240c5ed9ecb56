"""Reading text and JSON that others have written."""
