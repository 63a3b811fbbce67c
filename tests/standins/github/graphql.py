"""The two GraphQL queries that are known to fit GitHub's schema. Any other is a violation."""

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


def answer(github, params):
    if not (read := QUERIES.get(" ".join(params["query"].split()))):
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
