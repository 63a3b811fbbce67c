"""`pinard gc`: removing old records and messages."""
