"""What a check of the set-up found."""

from typing import Literal

from pinard_core.model.record import Record


class Finding(Record):
    # What was checked, in a word or two: "Slack scopes".
    subject: str
    verdict: Literal["ok", "warning", "failed"]
    text: str
    # What to do, unless the verdict is ok.
    fix: str = ""
