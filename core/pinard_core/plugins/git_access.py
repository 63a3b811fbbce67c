"""What an SCM plugin must offer besides `Scm`, if its credential for git expires."""

from typing import Protocol, runtime_checkable

from pinard_core.plugins.scm import Scm


@runtime_checkable
class Renewing(Protocol):
    def expires(self, push_url: str) -> bool:
        """Whether what `git_env` gives for that URL stops working after a while."""

    async def renew(self) -> None:
        """Make what `git_env` gives good for long enough to make a checkout, or to push."""


def expires(scm: Scm, push_url: str) -> bool:
    return isinstance(scm, Renewing) and scm.expires(push_url)


async def fresh_git_env(scm: Scm, push_url: str) -> dict[str, str]:
    """The plugin's `git_env`, renewed first if need be."""
    if isinstance(scm, Renewing) and scm.expires(push_url):
        await scm.renew()
    return scm.git_env(push_url)
