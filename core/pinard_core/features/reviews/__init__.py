"""A second agent reviews one commit of a merge request."""
