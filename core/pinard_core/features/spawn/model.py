"""Picking the project for a task that was given without one."""

import re
from collections.abc import Collection, Mapping

from pinard_core.model.commands import Query
from pinard_core.model.record import Record
from pinard_core.model.roles import Role

_MOST_PATHS = 200
# As in `at f (src/a.js:3:9)`, `File "app/a.py", line 3`, `A.cs:line 3` and `a.php on line 3`.
_TRACE_LINE = re.compile(
    r"(?<![\w./\\@+-])([\w./\\@+-]{1,300}\.[A-Za-z]{1,6})(?::|\", line |:line | on line |\()\d"
)
_LIBRARY = re.compile(r"(?:^|/)(?:site-packages|dist-packages|node_modules|lib/python[\d.]+|pkg/mod|gems)/")


class WhichProject(Query):
    verb = "which-project"
    role = Role.OPERATOR

    task: str
    conversation: str = ""
    # The project of the channel, or of the thread's last session.
    usual: str = ""


class Projects(Record):
    """The one that is meant, or several to choose from."""

    names: tuple[str, ...]


def indicated(query: WhichProject, repos: Mapping[str, str]) -> list[str]:
    """The projects that the task names or the conversation links, else the usual one. `repos` is by name."""
    task = query.task
    return (
        [name for name in repos if _is_pointed_at(name, task)]
        or _linked(task, repos)
        or named(task, repos, re.NOFLAG)
        or _linked(query.conversation, repos)
        or [name for name in repos if name == query.usual]
        or named(task, repos)
    )


def named(text: str, projects: Collection[str], flags: re.RegexFlag = re.IGNORECASE) -> list[str]:
    """The projects whose names stand in the text as words, and not as part of a path or an address."""
    return [name for name in projects if re.search(_as_word(name), text, flags)]


def _as_word(name: str) -> str:
    return rf"(?<![\w/.@#-]){re.escape(name)}(?![\w/-]|\.\w)"


def _is_pointed_at(name: str, task: str) -> bool:
    """Whether the task says where it is to be done, as "in api" does in "fix the website link in api"."""
    word = _as_word(name)
    ways = rf"\A\W*{word}[`*]?:|\b(?:in|repo|project) `?{word}|{word}`? (?:repo|repository|project)\b"
    return bool(re.search(ways, task, re.IGNORECASE))


def _linked(text: str, repos: Mapping[str, str]) -> list[str]:
    return [
        name
        for name, repo in repos.items()
        if repo and re.search(rf"://[^\s/]+/{re.escape(repo)}(?:\.git)?(?![\w-]|\.\w)", text, re.IGNORECASE)
    ]


def traced_paths(text: str) -> set[str]:
    """The files in the text's stack traces, less those of libraries."""
    paths = dict.fromkeys(path.replace("\\", "/") for path in _TRACE_LINE.findall(text))
    return set([path for path in paths if not _LIBRARY.search(path)][:_MOST_PATHS])


def holding(paths: Collection[str], files: Mapping[str, Collection[str]]) -> list[str]:
    """The projects that have files of a trace, less any of which another has all those and more."""
    had = {name: {path for path in paths if any(_same(path, f) for f in own)} for name, own in files.items()}
    return [name for name, own in had.items() if own and not any(own < other for other in had.values())]


def file_name(path: str) -> str:
    return path.rpartition("/")[2]


def _same(path: str, file: str) -> bool:
    """A trace gives a path on the machine that ran it, or only a file's name."""
    return f"/{path}".endswith(f"/{file}") or file.endswith(f"/{path}")
