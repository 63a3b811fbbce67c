"""Reads and changes each project's LESSONS.md.

Nothing here awaits, so no two changes can cross. The files are small enough for that.
"""

import os
from pathlib import Path

from pinard_core.config.reading import read_text
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.editing import write_text
from pinard_core.features.lessons import markdown
from pinard_core.features.lessons.markdown import FILE_CHARACTERS
from pinard_core.features.lessons.model import Lesson
from pinard_core.model.errors import ConfigError
from pinard_core.system import disk_space

# Parsing more would hold up the daemon.
_MOST_PARSED = 5 * FILE_CHARACTERS
_PREFACE = (
    "People on this team have kept the lessons below from earlier work on this project. Follow them, and "
    "when you review a change, check it against them."
)


def path_of(vignoble: Vignoble, vigne: str) -> Path:
    return vignoble.root / "vignes" / vigne / "LESSONS.md"


def lessons(vignoble: Vignoble, vigne: str) -> list[Lesson]:
    return markdown.lessons_in(vigne, _to_parse(path_of(vignoble, vigne)))


def add(vignoble: Vignoble, lesson: Lesson) -> bool:
    """Keep the lesson. False if its project had it already."""
    before = _to_parse(path := path_of(vignoble, lesson.vigne))
    if (after := markdown.with_lesson(before, lesson)) != before:
        _write(path, after)
    return after != before


def remove(vignoble: Vignoble, lesson: Lesson) -> None:
    path = path_of(vignoble, lesson.vigne)
    _write(path, markdown.without_lesson(_to_parse(path), lesson))


def rules(vignoble: Vignoble, vigne: str) -> str:
    """What to add to the rules of that project's agents. `problem` tells people of anything left out."""
    try:
        text = _read(path_of(vignoble, vigne))
    except ConfigError:
        return f"\n\n{_PREFACE}\n\n[Pinard could not read them, and has told the team.]"
    given = markdown.for_agents(vigne, text)
    if len(text) > FILE_CHARACTERS:
        given += "\n\n[The rest is past the limit of size. Pinard has told the team.]"
    return given and f"\n\n{_PREFACE}\n\n{given}"


def problem(vignoble: Vignoble, vigne: str) -> str:
    """Why that project's agents do not get all of its file, or ""."""
    try:
        size = len(_read(path := path_of(vignoble, vigne)))
    except ConfigError as error:
        return f"The agents of {vigne} get none of its lessons. {error}"
    if size <= FILE_CHARACTERS:
        return ""
    return (
        f"The agents of {vigne} get only its first lessons: {path} is past the limit of "
        f"{FILE_CHARACTERS:,} characters. Shorten it."
    )


def _read(path: Path) -> str:
    # A link to a file that has gone is a mistake, and no empty list.
    return read_text(path) if os.path.lexists(path) else ""


def _to_parse(path: Path) -> str:
    if len(text := _read(path)) > _MOST_PARSED:
        raise ConfigError(
            f"{path} is far past the limit of {FILE_CHARACTERS:,} characters. Shorten it by hand."
        )
    return text


def _write(path: Path, text: str) -> None:
    try:
        write_text(path, text)
    except OSError as error:
        if disk_space.ran_out(error):
            raise
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from None
