"""GitLab, as a forge and as a tracker, through its REST API."""
