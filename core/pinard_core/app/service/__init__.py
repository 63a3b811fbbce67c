"""`pinard service`: having systemd or launchd run a server or a host."""
