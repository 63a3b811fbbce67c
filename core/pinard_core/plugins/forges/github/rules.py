"""What a target branch demands of a merge, by rulesets and by classic protection, and what is still unmet."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from pinard_core.model.forge import Checks, Pipeline
from pinard_core.plugins.forges.github import wire

NO_METHOD = "The repository's settings and the rules of {target} leave no method of merging."
# GitHub says only "blocked". These are the rules that Pinard cannot test, and so suspects.
_SUSPECTS = {
    "update": "only some accounts may change it",
    "required_signatures": "commits must be signed",
    "required_deployments": "a deployment must succeed first",
    "code_scanning": "code scanning must find nothing",
    "code_quality": "code quality results must pass",
    "code_coverage": "code coverage must be high enough",
    "license_compliance_scanning": "licence scanning must pass",
}


@dataclass(frozen=True)
class Rules:
    """What REST shows of a branch to anyone who can read the repository."""

    rules: tuple[wire.Rule, ...] = ()
    classic_checks: tuple[wire.RequiredCheck, ...] = ()

    @property
    def checks(self) -> list[wire.RequiredCheck]:
        return [*self.classic_checks, *(one for rule in self.rules for one in rule.parameters.checks)]

    @property
    def workflows(self) -> list[str]:
        """The file names of the required workflows."""
        return [PurePosixPath(one.path).name for rule in self.rules for one in rule.parameters.workflows]

    def has(self, type: str) -> bool:
        return any(rule.type == type for rule in self.rules)


def methods(repository: wire.Repository, rules: Rules, state: wire.MergeState) -> list[str]:
    """Those that are allowed, beginning with the one that keeps the approved commit in the history."""
    linear = rules.has("required_linear_history") or state.classic.linear
    allowed = {
        "merge": repository.allow_merge_commit and not linear,
        "squash": repository.allow_squash_merge,
        "rebase": repository.allow_rebase_merge,
    }
    lists = [only for rule in rules.rules if (only := rule.parameters.allowed_merge_methods) is not None]
    return [method for method, may in allowed.items() if may and all(method in only for only in lists)]


def has_queue(rules: Rules, state: wire.MergeState) -> bool:
    return state.has_queue or rules.has("merge_queue")


def blockers(
    pull: wire.Pull, rules: Rules, state: wire.MergeState, unresolved: int, pipeline: Pipeline
) -> tuple[str, ...]:
    """Each rule that stops a merge now, as a sentence. Drafts, conflicts and `behind` are told apart."""
    asked = [rule.parameters for rule in rules.rules]
    wants_review = state.review != "APPROVED" and any(one.required_approving_review_count for one in asked)
    wants_resolving = state.classic.resolving or any(one.required_review_thread_resolution for one in asked)
    unmet = {
        "It needs an approving review on GitHub.": state.review == "REVIEW_REQUIRED"
        or (pull.blocked and wants_review and not state.review),
        "A reviewer's request for changes stands on GitHub.": pull.blocked
        and state.review == "CHANGES_REQUESTED",
        "Its conversations must be resolved on GitHub.": wants_resolving and unresolved,
        "Its required checks have not all passed.": pull.blocked
        and (rules.checks or rules.workflows)
        and pipeline.checks is not Checks.PASSED,
        "It is stacked on other pull requests, which must be merged first.": pull.stack_position > 1,
    }
    found = tuple(words for words, holds in unmet.items() if holds)
    if found or not pull.blocked:
        return found
    suspects = [words for type, words in _SUSPECTS.items() if rules.has(type)]
    suspects += [_SUSPECTS["required_signatures"]] * state.classic.signatures
    suspects += [_SUSPECTS["update"]] * (not state.classic.may_push)
    why = f" Its rules say that {', and '.join(dict.fromkeys(suspects))}." if suspects else ""
    return (f"GitHub blocks the merge into {pull.target}.{why} The pull request's page has the cause.",)
