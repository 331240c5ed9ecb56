"""What the person does with an agent's work: undoing, checking, landing, updating and removing it."""
