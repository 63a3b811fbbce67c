"""What a merge request, its commits and its card say."""
