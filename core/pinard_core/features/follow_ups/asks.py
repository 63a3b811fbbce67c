"""The ask about a follow-up task that an agent has suggested."""

from pinard_core.model.asks import IGNORE, Details, Kind, Option


class SuggestedTask(Details):
    """Its `vigne` is where the task is to be done, which need not be the session's own."""

    text: str
    why: str = ""


FOLLOW_UP = Kind(
    "follow_up",
    {
        "start": Option("Start", "Started", tone="good"),
        "file": Option("File as an issue", "Sent to the tracker"),
        "ignore": IGNORE,
    },
    "info",
    details=SuggestedTask,
    ends_with_session=False,
    holds_up=False,
    reminds=False,
)
