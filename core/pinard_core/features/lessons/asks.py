"""The ask about a lesson that an agent has suggested."""

from pinard_core.model.asks import IGNORE, Details, Kind, Option


class SuggestedLesson(Details):
    text: str
    why: str = ""


LESSON = Kind(
    "lesson",
    {
        "accept": Option("Accept", "Accepted", tone="good"),
        "edit": Option("Edit", "Edited and accepted", tone="good", question="What should the lesson say?"),
        "ignore": IGNORE,
    },
    "info",
    details=SuggestedLesson,
    ends_with_session=False,
    holds_up=False,
    reminds=False,
)
