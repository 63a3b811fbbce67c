"""The verbs that set up, run and look after an installation."""
