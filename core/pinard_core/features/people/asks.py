"""The ask about a stranger's text."""

from pinard_core.model.asks import IGNORE, Kind, Option

KINDS = (Kind("untrusted_input", {"accept": Option("Accept", "Accepted", tone="good"), "ignore": IGNORE}),)
