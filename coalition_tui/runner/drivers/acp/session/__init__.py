"""An ACP agent's process and session: opening it, signing in, its options, and what is sent to it."""
