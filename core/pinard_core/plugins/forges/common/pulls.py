"""The calls on a pull request that Gitea took over from GitHub unchanged."""

from pinard_core.model.forge import FileChange, Proposal
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.client import Client
from pinard_core.plugins.forges.common.descriptions import Described, with_block
from pinard_core.plugins.forges.common.text import inert, title_line


class _File(Answer):
    filename: str
    additions: int = 0
    deletions: int = 0


class _Made(Answer):
    number: int


async def create(api: Client, proposal: Proposal) -> int:
    title, body = title_line(proposal.title), inert(proposal.description)
    ends = {"head": proposal.branch, "base": proposal.target}
    return (await api.send(_Made, "POST", "pulls", **ends, title=title, body=body)).number


async def describe(api: Client, number: int, text: str) -> None:
    old = (await api.get(Described, path := f"pulls/{number}")).body
    if (new := with_block(old, text)) != old:
        await api.send(Answer, "PATCH", path, body=new)


async def changes(api: Client, number: int) -> list[FileChange]:
    """Those of the newest commit: a card for any other is void."""
    files = await api.every(_File, f"pulls/{number}/files")
    return [FileChange(path=one.filename, added=one.additions, removed=one.deletions) for one in files]
