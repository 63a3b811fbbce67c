"""The GraphQL queries that are known to fit GitHub's schema. Any other is a violation."""

from tests.standins.github import protection
from tests.standins.github.routing import Violation

_SHAPE = (
    "query($owner: String!, $name: String!, $number: Int!, $after: String) {"
    " repository(owner: $owner, name: $name) { item: %s(number: $number) {"
    " rows: %s(first: 100, after: $after) { pageInfo { hasNextPage endCursor } nodes { %s } } } } }"
)


def _threads(pull):
    firsts = [one["id"] for one in pull.on_lines if "in_reply_to_id" not in one]
    return [
        {"isResolved": id in pull.resolved, "comments": {"nodes": [{"fullDatabaseId": str(id)}]}}
        for id in firsts
    ]


QUERIES = {
    _SHAPE
    % (
        "pullRequest",
        "reviewThreads",
        "isResolved comments(first: 1) { nodes { fullDatabaseId } }",
    ): _threads,
    _SHAPE % ("issue", "userContentEdits", "editedAt editor { __typename login }"): lambda issue: issue.edits,
}


_STANDING = (
    "query($owner: String!, $name: String!, $number: Int!) {"
    " repository(owner: $owner, name: $name) { item: pullRequest(number: $number) {"
    " id isInMergeQueue isMergeQueueEnabled reviewDecision baseRef { refUpdateRule {"
    " requiresLinearHistory requiresConversationResolution requiresSignatures viewerCanPush } } } } }"
)
_ENQUEUE = (
    "mutation($id: ID!, $commit: GitObjectID!) {"
    " enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $commit}) { clientMutationId } }"
)
_DEQUEUE = "mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"


def _standing(project, given):
    """PullRequest and RefUpdateRule in the GraphQL schema. Only here does a classic queue show."""
    pull = project.items[given["number"]]
    classic = project.classic if pull.target == "main" else None
    rule = classic and {
        "requiresLinearHistory": classic.linear,
        "requiresConversationResolution": classic.resolving,
        "requiresSignatures": classic.signatures,
        "viewerCanPush": project.bot_may_merge,
    }
    item = {
        "id": f"PR_{pull.number}",
        "isInMergeQueue": pull in project.queue,
        "isMergeQueueEnabled": protection.has(project, pull, "merge_queue"),
        "reviewDecision": protection.review_decision(project, pull),
        "baseRef": {"refUpdateRule": rule},
    }
    return {"data": {"repository": {"item": item}}}


def _outcome(mutation, refusal):
    if refusal:
        return {"data": {mutation: None}, "errors": [{"type": "UNPROCESSABLE", "message": refusal}]}
    return {"data": {mutation: {"clientMutationId": None}}}


def _enqueue(project, given):
    """EnqueuePullRequestInput in the schema, and "Merging a pull request with a merge queue"."""
    pull, refusal = project.items[int(given["id"].removeprefix("PR_"))], ""
    if given["commit"] != pull.sha:
        refusal = "The expected head OID does not match"
    elif not protection.has(project, pull, "merge_queue"):
        refusal = "The base branch has no merge queue"
    elif pull in project.queue:
        refusal = "Pull request is already in the queue"
    elif unmet := protection.unmet(project, pull):
        refusal = f"Pull request {unmet[1]}"
    else:
        project.queue.append(pull)
    return _outcome("enqueuePullRequest", refusal)


def _dequeue(project, given):
    """DequeuePullRequestInput in the schema: `id` is the pull request's, not the entry's."""
    pull = project.items[int(given["id"].removeprefix("PR_"))]
    if queued := pull in project.queue:
        project.queue.remove(pull)
    return _outcome("dequeuePullRequest", "" if queued else "Pull request is not in the queue")


_COMMENT_EDITS = (
    "query($id: ID!) { node(id: $id) { ... on Comment {"
    " userContentEdits(first: 100) { nodes { editedAt editor { __typename login } } } } } }"
)


def _comment_edits(project, given):
    """The Comment interface in the schema, which both kinds of comment have."""
    return {"data": {"node": {"userContentEdits": {"nodes": project.comment_edits[given["id"]]}}}}


OPERATIONS = {_COMMENT_EDITS: _comment_edits, _STANDING: _standing, _ENQUEUE: _enqueue, _DEQUEUE: _dequeue}


def answer(github, params):
    query = " ".join(params["query"].split())
    if query in OPERATIONS:
        return OPERATIONS[query](github.project, params["variables"])
    if not (read := QUERIES.get(query)):
        raise Violation("unknown query")
    given = params["variables"]
    item = github.find_project(f"{given['owner']}/{given['name']}").items.get(given["number"])
    if not item or bool(item.branch) != (read is _threads):
        error = {
            "type": "NOT_FOUND",
            "message": f"Could not resolve to a node with the number {given['number']}.",
        }
        return {"data": {"repository": {"item": None}}, "errors": [error]}
    rows, start = read(item), int(given.get("after", 0))
    page = {"hasNextPage": len(rows) > start + 100, "endCursor": str(start + 100) if rows else None}
    return {
        "data": {"repository": {"item": {"rows": {"pageInfo": page, "nodes": rows[start : start + 100]}}}}
    }
