"""What forges and trackers share: access, calls, polling, the wording of failures, safe text and logs."""
