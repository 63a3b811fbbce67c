"""The daemon's part: the files, and the verbs and clicks that change them."""
