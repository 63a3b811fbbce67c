"""The built-in notifiers that reach other machines."""
