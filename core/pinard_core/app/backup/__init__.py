"""`pinard backup`: a whole vignoble in one file, and back."""
