"""Webhooks from forges and trackers, which bring a poll forward."""
