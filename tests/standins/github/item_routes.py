"""Issues and pull requests."""

import re
import zlib

from tests.standins.github import protection
from tests.standins.github.code_routes import PAGES
from tests.standins.github.project import user
from tests.standins.github.routing import Violation, found, invalid, route


def _common(project, item):
    return {
        "id": project.id * 10_000 + item.number,
        "number": item.number,
        "title": item.title,
        "body": item.body,
        "state": item.state,
        "user": user(item.author),
        "html_url": f"{project.url}/{'pull' if item.branch else 'issues'}/{item.number}",
        "updated_at": item.updated_at,
    }


def _issue(project, item):
    labels = [{"id": zlib.crc32(name.encode()), "name": name} for name in item.labels]
    more = {"labels": labels, "comments": len(item.comments)}
    return _common(project, item) | more | ({"pull_request": {"url": None}} if item.branch else {})


def _pull(project, pull):
    return _common(project, pull) | {
        "node_id": f"PR_{pull.number}",
        "head": {"ref": pull.branch, "sha": pull.sha, "repo": {"id": project.id + pull.fork}},
        "base": {"ref": pull.target, "sha": pull.base, "repo": {"id": project.id}},
        "draft": pull.draft,
        "merged_at": pull.merged_at,
        # Until the merge, that of a trial.
        "merge_commit_sha": pull.merged_as or pull.sha[::-1],
    }


@route("GET /issues", f"{PAGES} state assignee labels")
def issues(call):
    params, items = call.params, reversed(call.project.items.values())
    # "Assigning issues and pull requests": only people with access can be assignees, and an App is none.
    if params.get("assignee", "").endswith("[bot]"):
        raise invalid("assignee is invalid")
    items = [i for i in items if i.state == params.get("state", "open")]
    items = [i for i in items if params.get("assignee") in (None, *i.assignees)]
    items = [i for i in items if params.get("labels") in (None, *i.labels)]
    return [_issue(call.project, item) for item in call.page(items)]


@route("POST /issues", "title! body labels assignees", 201)
def create_issue(call):
    project, params = call.project, call.params
    assignee = next((name for name in params.get("assignees", ()) if name in project.members), None)
    made = project.open_issue(
        call.project.github.account,
        params["title"],
        call.text("body"),
        assignee,
        labels=params.get("labels", []),
    )
    return _issue(project, made)


@route("GET /assignees/{assignee}", status=204)
def assignable(call, name):
    found(name in call.project.members)


@route("GET /(issues|pulls)/comments", f"{PAGES} since")
def comments_of_repository(call, kind):
    """Those on issues and in conversations, or those on lines. By id, and `since` goes by the last update."""
    since, items = call.params.get("since", ""), call.project.items.values()
    if since and not re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", since):
        raise Violation("since is not in the documented form")
    rows = [one for item in items for one in (item.comments if kind == "issues" else item.on_lines)]
    return call.page(sorted((one for one in rows if one["updated_at"] >= since), key=lambda one: one["id"]))


@route("GET /issues/{issue_number}")
def issue(call, number):
    return _issue(call.project, call.item(number))


@route("PATCH /issues/{issue_number}", "state! state_reason")
def close_issue(call, number):
    if call.params["state"] != "closed":
        raise Violation("only closing is known")
    call.project.close(call.item(number), call.project.github.account)
    return issue(call, number)


@route("GET /issues/{issue_number}/events", PAGES)
def events(call, number):
    return call.page(call.item(number).events)


@route("GET /issues/{issue_number}/comments", PAGES)
def comments(call, number):
    return call.page(call.item(number).comments)


@route("POST /issues/{issue_number}/comments", "body!", 201)
def comment(call, number):
    return call.project.comment(call.item(number), call.project.github.account, call.text("body"))


@route("POST /issues/{issue_number}/labels", "labels!")
def add_labels(call, number):
    item = call.item(number)
    item.labels = list(dict.fromkeys([*item.labels, *call.params["labels"]]))
    call.project.touch(item)
    return issue(call, number)["labels"]


@route("DELETE /issues/{issue_number}/labels/{name}")
def remove_label(call, number, name):
    item = call.item(number)
    found(name in item.labels)
    item.labels.remove(name)
    call.project.touch(item)
    return issue(call, number)["labels"]


@route("GET /pulls", f"{PAGES} state head sort direction")
def pulls(call):
    project, params = call.project, call.params
    owner, colon, branch = params.get("head", "").partition(":")
    rows = [p for p in project.items.values() if p.branch and params.get("state", "open") in ("all", p.state)]
    # Without an owner, the filter is ignored.
    if colon:
        rows = [p for p in rows if p.branch == branch and project.path.startswith(f"{owner}/")]
    by_update = params.get("sort") == "updated"
    descending = params.get("direction", "asc" if by_update else "desc") == "desc"
    rows.sort(key=lambda p: (p.updated_at if by_update else "", p.number), reverse=descending)
    return [_pull(project, pull) for pull in call.page(rows)]


@route("POST /pulls", "head! base! title! body", 201)
def create_pull(call):
    project, branch, target = call.project, call.params["head"], call.params["base"]
    if any((p.branch, p.state, p.fork) == (branch, "open", False) for p in project.items.values()):
        raise invalid(f"A pull request already exists for {branch}.")
    if project.repository.contains(target, branch):
        raise invalid(f"No commits between {target} and {branch}")
    return _pull(
        project,
        project.open_pull(
            call.project.github.account, branch, call.params["title"], call.text("body"), target
        ),
    )


@route("GET /pulls/{pull_number}")
def pull_request(call, number):
    project, pull = call.project, call.pull(number)
    pair = project.head(pull.target), pull.sha
    known, pull.checked = pull.checked == pair and pull.state == "open", pair
    mergeable = bool(project.repository.merged_tree(*pair)) if known else None
    state = {None: "unknown", True: "clean", False: "dirty"}[mergeable]
    # MergeStateStatus in the GraphQL schema. It is the same for an admin, and says nothing of a queue.
    if mergeable and (unmet := protection.unmet(project, pull)):
        state = unmet[0]
    return _pull(project, pull) | {"mergeable": mergeable, "mergeable_state": state}


@route("PATCH /pulls/{pull_number}", "body! title")
def edit_pull(call, number):
    pull = call.pull(number)
    pull.title, pull.body = call.text("title") or pull.title, call.text("body")
    call.project.touch(pull)
    return _pull(call.project, pull)


@route("GET /pulls/{pull_number}/files", PAGES)
def files(call, number):
    pull = call.pull(number)
    lines = call.project.repository.git("diff", "--numstat", f"{pull.target}...{pull.sha}").splitlines()
    rows = [line.split("\t") for line in call.page(lines)]
    return [{"filename": name, "additions": int(plus), "deletions": int(minus)} for plus, minus, name in rows]


@route("GET /pulls/{pull_number}/commits", PAGES)
def commits(call, number):
    pull = call.pull(number)
    shas = call.project.repository.git("rev-list", "--reverse", f"{pull.base}..{pull.sha}").split()
    return [{"sha": sha} for sha in call.page(shas)]


@route("GET /pulls/{pull_number}/reviews", PAGES)
def reviews(call, number):
    return call.page(call.pull(number).reviews)


@route("GET /pulls/{pull_number}/comments", PAGES)
def on_lines(call, number):
    return call.page(call.pull(number).on_lines)


@route("POST /pulls/{pull_number}/comments/{comment_id}/replies", "body!", 201)
def reply(call, number, id):
    pull = call.pull(number)
    [first] = found([one for one in pull.on_lines if one["id"] == int(id)])
    if "in_reply_to_id" in first:
        raise Violation("replies to replies are not supported")
    return call.project.comment(pull, call.project.github.account, call.text("body"), reply_to=first)
