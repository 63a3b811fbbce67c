"""What forges and trackers share: access, calls, back-off, the wording of failures, safe text and logs."""
