"""The calls on a pull request that Gitea took over from GitHub unchanged."""

from pinard_core.model.forge import FileChange
from pinard_core.plugins.forge.answer import Answer
from pinard_core.plugins.forge.client import Client
from pinard_core.plugins.forge.descriptions import Described, with_block


class _File(Answer):
    filename: str
    additions: int = 0
    deletions: int = 0


async def describe(api: Client, number: int, text: str) -> None:
    old = (await api.get(Described, path := f"pulls/{number}")).body
    if (new := with_block(old, text)) != old:
        await api.send(Answer, "PATCH", path, body=new)


async def changes(api: Client, number: int) -> list[FileChange]:
    """Those of the newest commit: a card for any other is void."""
    files = await api.every(_File, f"pulls/{number}/files")
    return [FileChange(path=one.filename, added=one.additions, removed=one.deletions) for one in files]
