"""The asks that end the review of a person's merge request."""

from pinard_core.model.asks import DISMISS, TRY_AGAIN, Details, Kind, Option


class Reviewed(Details):
    review: str


FINDINGS = Kind(
    "review_findings",
    {"post": Option("Post on the merge request", "Accepted", tone="good"), "dismiss": DISMISS},
    details=Reviewed,
)
FAILED = Kind("review_failed", {"retry": TRY_AGAIN, "dismiss": DISMISS}, details=Reviewed)
