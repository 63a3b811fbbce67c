"""`checkout`: a person takes a session over in their own clone, and hands it back."""
