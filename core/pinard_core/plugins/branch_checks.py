"""What an SCM plugin may offer besides `Scm`, so that an incident ends when its branch is mended."""

from typing import Protocol, runtime_checkable

from pinard_core.model.forge import Pipeline


@runtime_checkable
class BranchChecks(Protocol):
    async def branch_pipeline(self, branch: str) -> Pipeline:
        """The newest pipeline of the branch's tip, in a form that `failure_log` takes."""
