"""`next`, `snooze` and `assign`: which ask a person should see to."""
