"""Rulesets, classic branch protection and the merge queue, all on the branch `main`.

Follows the pages "About protected branches", "Available rules for rulesets" and "Managing a merge queue".
"""

from dataclasses import dataclass


@dataclass
class Protection:
    checks: tuple = ()
    up_to_date: bool = False
    reviews: int = 0
    resolving: bool = False
    linear: bool = False
    signatures: bool = False
    queue: bool = False

    def as_rules(self):
        """In the shape of "Get rules for a branch", in the REST reference."""
        checks = {
            "required_status_checks": [{"context": name} for name in self.checks],
            "strict_required_status_checks_policy": self.up_to_date,
        }
        reviews = {
            "required_approving_review_count": self.reviews,
            "required_review_thread_resolution": self.resolving,
        }
        rules = (
            (self.checks, {"type": "required_status_checks", "parameters": checks}),
            (self.reviews or self.resolving, {"type": "pull_request", "parameters": reviews}),
            (self.linear, {"type": "required_linear_history"}),
            (self.signatures, {"type": "required_signatures"}),
            (self.queue, {"type": "merge_queue"}),
        )
        return [rule for is_on, rule in rules if is_on]


def rules_on(project, branch):
    """Both kinds apply at once: "About rulesets", under "About rule layering"."""
    classic = project.classic.as_rules() if project.classic else []
    return [*(project.rules or ()), *classic] if branch == "main" else []


def has(project, pull, type):
    return any(rule["type"] == type for rule in rules_on(project, pull.target))


def _asked(project, pull, name):
    return [
        rule["parameters"][name]
        for rule in rules_on(project, pull.target)
        if name in rule.get("parameters", ())
    ]


def review_decision(project, pull):
    """PullRequestReviewDecision in the GraphQL schema. It is null where no review is required."""
    last = {
        one["user"]["login"]: one["state"]
        for one in pull.reviews
        if one["user"] and one["state"] != "COMMENTED"
    }
    if not (needed := max(_asked(project, pull, "required_approving_review_count"), default=0)):
        return None
    if "CHANGES_REQUESTED" in last.values():
        return "CHANGES_REQUESTED"
    return "APPROVED" if list(last.values()).count("APPROVED") >= needed else "REVIEW_REQUIRED"


def _has_passed(project, sha, required):
    """Success, skipped and neutral pass, from the App that is named: "Troubleshooting required status
    checks"."""
    name, app = required["context"], required.get("integration_id")
    runs = [one for one in project.check_runs if (one["head_sha"], one["name"]) == (sha, name)]
    results = [one["conclusion"] for one in runs if app in (None, one["app"]["id"])][-1:]
    results += [one["state"] for on, one in project.statuses if (on, one["context"]) == (sha, name)][-1:]
    return bool(results) and set(results) <= {"success", "skipped", "neutral"}


def unmet(project, pull):
    """The first rule that stops a merge: its `mergeable_state`, and words for a refusal."""
    for required in (one for some in _asked(project, pull, "required_status_checks") for one in some):
        if not _has_passed(project, pull.sha, required):
            return "blocked", f'Required status check "{required["context"]}" is expected.'
    if review_decision(project, pull) not in (None, "APPROVED"):
        return "blocked", "At least 1 approving review is required by reviewers with write access."
    threads = {one["id"] for one in pull.on_lines if "in_reply_to_id" not in one}
    if any(_asked(project, pull, "required_review_thread_resolution")) and threads - pull.resolved:
        return "blocked", "All comments must be resolved."
    if has(project, pull, "required_signatures"):
        return "blocked", "Commits must have verified signatures."
    # A queue tests against the newest target itself.
    strict = any(_asked(project, pull, "strict_required_status_checks_policy"))
    if (
        strict
        and not has(project, pull, "merge_queue")
        and not project.repository.contains(pull.sha, pull.target)
    ):
        return "behind", "Head branch is not up to date with the base branch."
    return None
