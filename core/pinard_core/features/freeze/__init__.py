"""`freeze` and `thaw`: stopping all work, or one project's."""
