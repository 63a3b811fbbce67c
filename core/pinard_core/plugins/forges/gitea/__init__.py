"""Gitea and Forgejo, as an SCM and as a tracker."""
