"""A lesson, and the commands about lessons."""

import re
from collections.abc import Sequence

from pinard_core.model.commands import Command, Query
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.names import digest, pick
from pinard_core.model.record import Record, Stored
from pinard_core.model.text import clip, first_few, headline, printable

LESSON_CHARACTERS = 500
# It starts with a digit, so that no word is one.
ID = re.compile(r"[0-9][0-9a-f]{5}")
# Chat leaves an option of several words at the end of the text.
_WHY_OPTION = re.compile(r"\s(?:--|[—–])why[=:\s]\s*[\"“]?(.*?)[\"”]?\s*\Z", re.DOTALL)
_QUOTES = "\"'`“”‘’"


class Lesson(Record):
    vigne: str
    text: str
    why: str = ""
    by: str = ""
    date: str = ""
    # The session whose agent suggested it.
    session: str = ""

    @property
    def id(self) -> str:
        """It comes from the words, so that no edit of the file can make it name another lesson."""
        mark = digest(f"{self.vigne} {plain(self.text)}", 6)
        return f"{int(mark[0], 16) % 10}{mark[1:]}"


class Accepted(Stored):
    """A suggested lesson that a person has accepted, until its file has it. Its id is the ask's."""

    table = "accepted_lessons"
    collected = True

    lesson: Lesson
    over: bool = False

    @property
    def ended(self) -> bool:
        return self.over

    @property
    def sessions_needed(self) -> list[str]:
        return [self.lesson.session]


class Remember(Command):
    verb = "remember"

    vigne: str
    text: str
    why: str = ""

    @property
    def named(self) -> str:
        return self.vigne

    @property
    def gist(self) -> str:
        return headline(self.text, 400)

    @property
    def text_and_why(self) -> tuple[str, str]:
        found = None if self.why else _WHY_OPTION.search(self.text)
        return (self.text[: found.start()], found[1]) if found else (self.text, self.why.strip('"“”'))


class Forget(Command):
    verb = "forget"

    # An id or words of the lesson, perhaps after its project.
    lesson: str

    @property
    def named(self) -> str:
        return self.lesson


class ListLessons(Query):
    verb = "lessons"

    vigne: str = ""


class Listing(Record):
    lessons: tuple[Lesson, ...]
    # Why a file, or part of one, does not reach the agents.
    problems: tuple[str, ...]


def plain(text: str) -> str:
    """The text as it is compared: letter case, spacing and a last full stop make no difference."""
    return " ".join(text.casefold().split()).rstrip(".")


def checked(lesson: Lesson) -> Lesson:
    """The lesson with each field on one line, so that none can pass for another in the file."""
    text, why, by = (" ".join(printable(each).split()) for each in (lesson.text, lesson.why, lesson.by))
    for what, words in (("lesson", text), ("reason", why)):
        if len(words) > LESSON_CHARACTERS:
            raise Refused(
                f"The {what} has {len(words):,} characters, and the limit is {LESSON_CHARACTERS}. Shorten it."
            )
    if not any(map(str.isalnum, text)):
        raise UsageError("The lesson has no words. Say what agents should do.")
    return lesson.but(text=text, why=why, by=by)


def scope(typed: str, vignes: Sequence[str]) -> tuple[list[str], str]:
    """The projects to look in for a lesson to forget, and what names the lesson."""
    first, _, rest = " ".join(typed.split()).partition(" ")
    if (name := first.rstrip(":")).lower() not in map(str.lower, vignes):
        return list(vignes), typed
    vigne = pick("project", name, vignes)
    if not rest:
        raise UsageError(f"Which lesson? `lessons {vigne}` lists them. Type: forget {vigne} ID")
    return [vigne], rest


def pick_lesson(typed: str, lessons: Sequence[Lesson]) -> Lesson:
    """The one lesson that has that id, or those words in that order."""
    wanted = plain(typed.strip().strip(_QUOTES))
    if ID.fullmatch(wanted):
        found = [lesson for lesson in lessons if lesson.id == wanted]
    elif any(map(str.isalpha, wanted)):
        words = re.compile(rf"(?<!\w){re.escape(wanted)}(?!\w)")
        found = [lesson for lesson in lessons if words.search(plain(lesson.text))]
    else:
        # A place in the list would name another lesson once the list has changed.
        raise UsageError("Name the lesson by its id, which `lessons` shows, or by some of its words.")
    if not found:
        raise UsageError(f"No lesson matches '{clip(typed.strip(), 60)}'. `lessons` lists them.")
    lines = {(each.vigne, each.id): f"{each.vigne} {each.id}: {headline(each.text)}" for each in found}
    if len(lines) > 1:
        listed = "\n".join(first_few([*lines.values()], 8))
        raise UsageError(f"Several lessons match, so none was forgotten. Name one by its id:\n{listed}")
    return found[0]
