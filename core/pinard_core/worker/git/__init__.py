"""The worker's own use of git: following the branch, committing and pushing."""
