"""An agent's processes, and the runner's own: starting them, ending them, and what outlasts a kill."""
