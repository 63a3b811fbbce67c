"""Working out how a project is set up and tested, and trying that in a throw-away checkout."""
