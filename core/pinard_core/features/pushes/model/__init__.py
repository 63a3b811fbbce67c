"""What follows a push that did not go through."""
