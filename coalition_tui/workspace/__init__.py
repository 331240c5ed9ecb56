"""An agent's folder, as git sees it. This package knows no room and no agent."""
