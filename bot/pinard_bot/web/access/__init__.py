"""Who may enter the dashboard, and from where."""
