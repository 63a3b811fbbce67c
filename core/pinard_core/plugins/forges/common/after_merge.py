"""The verdicts that follow a merge."""

from pinard_core.model.forge import Checks, Pipeline


def outcome(result: Pipeline, ref: str, *, patient: bool) -> Pipeline:
    """The verdict on a merged commit, as that branch's or tag's."""
    if result.stopped and not patient:
        # There is nothing left to hold back, so a stopped run is not awaited for ever.
        return result.but(name=ref, checks=Checks.NONE, stopped=())
    # A branch and a tag can pass on one commit, and each is news.
    return result.but(name=ref, id=f"{result.id}-{ref}" if result.checks is Checks.PASSED else result.id)
