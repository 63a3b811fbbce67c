"""`revert`: taking a merge back."""
