"""Takes one of Pinard's mechanisms out of this process, to show that the sequences then break a rule."""

import contextlib
from unittest import mock


@contextlib.contextmanager
def _saving():
    """Removal saves the workspace's HEAD, index and unignored files, and looks for nothing else."""
    only_here = "pinard_core.plugins.workspaces.only_here"
    with (
        mock.patch(f"{only_here}._list_files", return_value=None),
        mock.patch(f"{only_here}._newest", return_value=[]),
    ):
        yield


@contextlib.contextmanager
def _guard():
    """Neither a file nor a stopped operation is ever found to be in the way."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch("pinard_core.git.checkouts.obstacles.in_the_way", return_value=[]))
        stack.enter_context(mock.patch("pinard_core.git.checkouts.worktrees._BRANCH_FILES", ()))
        for module in ("git.checkouts.blockers", "git.checkouts.update", "plugins.forges.local.landing"):
            stack.enter_context(mock.patch(f"pinard_core.{module}.operation_in", return_value=""))
        yield


def _voiding():
    """An approval stands for as long as the branch's commit does, wherever the base goes."""
    return mock.patch(
        "pinard_core.features.merges.model.review._Look._same_change",
        lambda look, _: look.seen.head == look.before.head,
    )


WITHOUT = {"saving": _saving, "guard": _guard, "voiding": _voiding}
