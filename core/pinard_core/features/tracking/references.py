"""A merge request as people name it at the start of a task: !5, or its address."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import urlsplit

from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.text import clip

_END = r"(?:\s+[-–—](?=\s)|[.,:;]?(?=\s|$)|[,:;](?=[^\W\d]))"
# A shell leaves in the backslash that keeps it from reading !5 as history.
_NUMBER = re.compile(rf"\s*[`*]?\\?!(?P<number>[0-9]{{1,10}})[`*]?{_END}")
_ADDRESS = re.compile(
    r"\s*<?https?://(?P<host>[\w.-]+)(?::[0-9]+)?(?P<path>/[^\s<>?#]+?)(?:/-)?/(?:merge_requests|pulls?)"
    rf"/(?P<number>[0-9]{{1,10}})(?:[/?#][^\s<>]*)?>?{_END}",
    re.IGNORECASE,
)


class Named(NamedTuple):
    vigne: str
    number: int
    # The words after it.
    task: str
    # Of its address, if it was named by one.
    host: str = ""

    def check_server(self, url: str) -> None:
        """Refuse an address on another server, where a project of the same name has other numbers."""
        own = (urlsplit(url).hostname or "").removeprefix("www.")
        if self.host and own and self.host.lower().removeprefix("www.") != own:
            raise UsageError(f"That address is on {self.host}, and {self.vigne} is on {own}.")


def named(project: str, task: str, repos: Mapping[str, str]) -> Named | None:
    """The merge request that a spawn continues, if any. `repos` is by the name of each project.

    An address may stand in place of the project. In a task, another project's is a word like any other.
    """
    if address := _ADDRESS.match(project):
        if not (vigne := next((name for name, repo in repos.items() if _is_in(address, repo)), "")):
            raise UsageError(f"{clip(project, 200)} is not a merge request of any project in vignes.yaml.")
        return Named(vigne, int(address["number"]), task.strip(), address["host"])
    if "://" in project:
        return None
    vigne = pick("project", project, repos)
    # A mention in chat has its project among the task's words.
    task = re.sub(rf"\A\s*(?:(?:in|on)\s+)?{re.escape(vigne)}[:,]?\s*(?=[!<]|http)", "", task, flags=re.I)
    address = _ADDRESS.match(task)
    if not (found := address if address and _is_in(address, repos[vigne]) else _NUMBER.match(task)):
        return None
    rest = task[found.end() :].strip()
    if _NUMBER.match(task[found.end() :].partition("\n")[0].strip().removeprefix("and ")):
        raise UsageError("A spawn continues one merge request. Give each a spawn of its own.")
    return Named(vigne, int(found["number"]), rest, found.groupdict().get("host", ""))


def _is_in(address: re.Match[str], repo: str) -> bool:
    """A server may lie in a folder, and `repo` may be a whole address."""
    path = urlsplit(repo.strip()).path.strip("/").removesuffix(".git")
    return bool(path) and address["path"].lower().endswith(f"/{path.lower()}")
