"""The one way to change the files of a checkout that holds, or may hold, someone's work."""
