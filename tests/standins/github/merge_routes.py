"""Merging and updating a pull request. Follows "REST API endpoints for pull requests" in GitHub's docs."""

from uuid import uuid4

from tests.standins.github import protection
from tests.standins.github.routing import found, route
from tests.standins.gitlab.records import Refusal

_WORDS = "sha! merge_method commit_title commit_message"


def _merge(project, pull, params, bypass):
    method = params.get("merge_method", "merge")
    if params["sha"] != pull.sha:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")
    if pull.state != "open" or not project.repository.merged_tree(project.head(pull.target), pull.sha):
        raise Refusal(405, "Pull Request is not mergeable")
    if method not in project.methods:
        raise Refusal(405, f"{method.title()} merges are not allowed on this repository.")
    if method in project.refusals:
        raise Refusal(405, project.refusals[method])
    if not (bypass and project.bot_is_admin):
        if unmet := protection.unmet(project, pull):
            raise Refusal(405, unmet[1])
        if protection.has(project, pull, "merge_queue"):
            raise Refusal(405, "Changes must be made through the merge queue")
        if method == "merge" and protection.has(project, pull, "required_linear_history"):
            raise Refusal(405, "This branch must not contain merge commits.")
    message = f"{params['commit_title']}\n\n{params['commit_message']}"
    project.merge(pull, project.github.account, method, message)


@route("PUT /pulls/{pull_number}/merge", _WORDS)
def merge(call, number):
    """An admin passes every rule unasked, the queue too: GitHub community discussion 203246."""
    found(call.project.bot_may_merge)
    _merge(call.project, pull := call.pull(number), call.params, bypass=True)
    return {"sha": pull.merged_as, "merged": True, "message": "Pull Request successfully merged"}


@route("PUT /pulls/{pull_number}/merge-async", f"{_WORDS} bypass_rules", 202)
def merge_async(call, number):
    """Rules are run in the background, and are bypassed only on request."""
    project, pull, id = call.project, call.pull(number), str(uuid4())
    found(project.github.merges_async and project.bot_may_merge)
    try:
        _merge(project, pull, call.params, call.params.get("bypass_rules", False))
        project.merge_results[id] = {"status": "merged", "details": {"message": "", "sha": pull.merged_as}}
    except Refusal as refusal:
        project.merge_results[id] = {"status": "failed", "details": refusal.body}
    return {"status": "pending", "details": {"message": "", "uuid": id}}


@route("GET /pulls/{pull_number}/merge-async/{uuid}")
def merge_result(call, number, id):
    return found(call.project.merge_results.get(id))


@route("PUT /pulls/{pull_number}/update-branch", "expected_head_sha!", 202)
def update_branch(call, number):
    project, pull = call.project, call.pull(number)
    repository, target = project.repository, project.head(pull.target)
    if call.params["expected_head_sha"] != pull.sha:
        raise Refusal(422, "expected head sha didn't match current head ref.")
    if repository.contains(pull.sha, target):
        raise Refusal(422, "There are no new commits on the base branch.")
    if not (tree := repository.merged_tree(target, pull.sha)):
        raise Refusal(422, "merge conflict between base and head")
    commit = repository.commit(tree, f"Merge branch '{pull.target}' into {pull.branch}", pull.sha, target)
    repository.git("update-ref", f"refs/heads/{pull.branch}", commit)
    project.follow_pushes()
    return {"message": "Updating pull request branch."}
