"""What a page says of a pipeline, in a word or two."""

from pinard_core.model.cards import Tone
from pinard_core.model.forge import Checks, Pipeline

_VERDICTS: dict[Checks, tuple[str, Tone]] = {
    Checks.NONE: ("Not set up", "neutral"),
    Checks.RUNNING: ("Running", "busy"),
    Checks.PASSED: ("Passed", "good"),
    Checks.FAILED: ("Failed", "bad"),
}


def checks_verdict(pipeline: Pipeline) -> tuple[str, Tone]:
    """Words to follow "Checks", and their tone. It is green only if Pinard saw every check pass."""
    if pipeline.blocked or pipeline.missing:
        return "Not run", "attention"
    if pipeline.unread and pipeline.checks is not Checks.FAILED:
        return "Not all readable", "attention"
    if pipeline.queued:
        return "Queued", "busy"
    return _VERDICTS[pipeline.checks]
