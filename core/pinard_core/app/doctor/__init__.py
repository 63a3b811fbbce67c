"""`pinard doctor`: one file for each kind of check. None changes anything."""
