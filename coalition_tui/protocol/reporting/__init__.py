"""What is reported from beside an agent: its calls, its state and its runs."""
