"""GitHub, Gitea and plain git, behind one port."""
