"""What the host keeps track of between commits: readers, presence, rates, quotas and running calls."""
