"""Who may come in, and which rooms there are: tokens, invitations, and making, importing and purging rooms."""
