"""The dashboard's pages. Records become HTML in pure functions; thin shells send what has changed."""
