"""What stands beside an outside agent: the runner, the stdio bridge and the set-up of its client."""
