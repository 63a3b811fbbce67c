"""Issues, merge requests, and their notes."""

from functools import partial

from tests.standins.gitlab import shapes
from tests.standins.gitlab.records import BOT, Refusal
from tests.standins.gitlab.routing import DATED, PAGED, found, route

ITEM = "~/(?P<kind>issues|merge_requests)/:iid"
FILTERS = f"{DATED} state iids labels scope assignee_id assignee_username"
EDITS = "title description labels add_labels remove_labels assignee_id assignee_ids state_event"


def _item(call, iid, kind="merge_requests"):
    return found(iid.isdigit() and getattr(call.project, kind).get(int(iid)))


def _assignees(call):
    ids = call.list("assignee_ids") + call.list("assignee_id")
    return [name for name, id in call.gitlab.users.items() if str(id) in ids]


def _selected(call, items, states, equal=""):
    state = call.choice("state", "all", "opened", "closed", *states)
    scope = call.choice("scope", "all", "assigned_to_me", "created_by_me")
    assignees = {*call.list("assignee_username"), *_assignees(call), *[BOT] * (scope == "assigned_to_me")}
    items = [
        item
        for item in items.values()
        if state in ("all", item.state)
        and str(item.iid) in (call.list("iids") or [str(item.iid)])
        and set(call.list("labels")) <= set(item.labels)
        and assignees <= set(item.assignees)
        and (scope != "created_by_me" or item.author == BOT)
    ]
    return call.select(items, equal)


@route("GET ~/issues", FILTERS)
def issues(call):
    return call.page(_selected(call, call.project.issues, []), partial(shapes.issue, call.project))


@route("POST ~/issues", "title! description labels assignee_id assignee_ids")
def create_issue(call):
    fields = call.title(), call.posted("description"), call.list("labels"), _assignees(call)
    return shapes.issue(call.project, call.project.open_issue(BOT, *fields))


@route(
    "GET ~/merge_requests",
    f"{FILTERS} source_branch target_branch with_merge_status_recheck with_labels_details",
)
def merge_requests(call):
    listed = _selected(call, call.project.merge_requests, ["merged", "locked"], "source_branch target_branch")
    return call.page(listed, partial(_row, call))


def _row(call, mr):
    """GitLab caches a row for hours, unless it is asked for the labels' details."""
    row = shapes.listed_merge_request(call.project, mr)
    if call.flag("with_labels_details"):
        return row | {"labels": [{"name": name} for name in mr.labels]}
    return call.project.cached_rows.setdefault((mr.iid, mr.updated_at, row["merge_status"]), row)


@route(
    "POST ~/merge_requests",
    "source_branch! target_branch! title! description labels remove_source_branch squash",
)
def create_merge_request(call):
    mr = call.project.open_merge_request(
        BOT,
        call.params["source_branch"],
        call.title(),
        call.params["target_branch"],
        description=call.posted("description"),
        labels=call.list("labels"),
        remove_source_branch=call.flag("remove_source_branch"),
        squash=call.flag("squash"),
    )
    return shapes.merge_request(call.project, mr)


@route(f"GET {ITEM}")
def show(call, kind, iid):
    return (shapes.issue if kind == "issues" else shapes.merge_request)(call.project, _item(call, iid, kind))


@route(f"PUT {ITEM}", EDITS)
def update(call, kind, iid):
    item = _item(call, iid, kind)
    if not call.params:
        raise Refusal(400, "at least one parameter must be provided", key="error")
    labels = call.list("labels") if "labels" in call.params else item.labels
    labels = {*labels, *call.list("add_labels")} - set(call.list("remove_labels"))
    call.project.edit(item, BOT, call.title(), call.posted("description"), labels)
    if {"assignee_id", "assignee_ids"} & set(call.params):
        call.project.assign(item, BOT, _assignees(call))
    if "state_event" in call.params:
        getattr(call.project, call.choice("state_event", "close", "reopen"))(item, BOT)
    return show(call, kind, iid)


@route(
    "PUT ~/merge_requests/:iid/merge",
    "sha merge_commit_message squash_commit_message should_remove_source_branch",
)
def merge(call, iid):
    mr = _item(call, iid)
    mr.remove_source_branch |= call.flag("should_remove_source_branch")
    call.project.merge(mr, BOT, call.params.get("sha"), call.params.get("merge_commit_message"))
    return shapes.merge_request(call.project, mr)


@route("GET ~/merge_requests/:iid/diffs", PAGED)
def diffs(call, iid):
    mr = _item(call, iid)
    return call.page(
        call.project.repository.changes(mr.base_sha, mr.sha), lambda change: shapes.diff(*change)
    )


@route("GET ~/merge_requests/:iid/pipelines", PAGED)
def pipelines(call, iid):
    return call.page(call.project.pipelines_of(_item(call, iid)), shapes.listed_pipeline)


@route("GET ~/merge_requests/:iid/approvals")
def approvals(call, iid):
    names = _item(call, iid).approvers
    return {
        "user_has_approved": BOT in names,
        "user_can_approve": BOT not in names,
        "approved": bool(names),
        "approved_by": [{"user": shapes.user(call.gitlab, name)} for name in names],
    }


@route(f"GET {ITEM}/notes", f"{PAGED} order_by sort")
def notes(call, kind, iid):
    return call.page(call.select(_item(call, iid, kind).notes, ""), partial(shapes.note, call.project))


@route(f"POST {ITEM}/notes", "body!")
def create_note(call, kind, iid):
    return shapes.note(
        call.project, call.project.comment(_item(call, iid, kind), BOT, call.posted("body").strip())
    )


@route(f"GET {ITEM}/discussions", PAGED)
def discussions(call, kind, iid):
    return call.page(_item(call, iid, kind).discussions.values(), partial(shapes.discussion, call.project))


def _thread(call, kind, iid, id):
    return found(_item(call, iid, kind).discussions.get(id), "Discussion")


@route(f"GET {ITEM}/discussions/:id")
def discussion(call, kind, iid, id):
    return shapes.discussion(call.project, _thread(call, kind, iid, id))


@route(f"PUT {ITEM}/discussions/:id", "resolved")
def resolve(call, kind, iid, id):
    first = _thread(call, kind, iid, id)[0]
    if not first.resolvable:
        raise Refusal(403, "403 Forbidden")
    call.project.resolve(first, BOT, call.flag("resolved"))
    return discussion(call, kind, iid, id)


@route(f"POST {ITEM}/discussions/:id/notes", "body!")
def reply(call, kind, iid, id):
    first = _thread(call, kind, iid, id)[0]
    if first.system:
        raise Refusal(400, "400 Bad request - Replies to system notes are not allowed")
    return shapes.note(
        call.project, call.project.comment(first.item, BOT, call.posted("body").strip(), reply_to=first)
    )
