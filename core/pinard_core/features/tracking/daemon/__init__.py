"""What the daemon does to adopt a merge request, and to continue one."""
