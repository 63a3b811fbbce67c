"""What the daemon and a host both know of a workspace: its changes, an undo, and its removal."""
