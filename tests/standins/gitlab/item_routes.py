"""Issues, merge requests, and their notes."""

from functools import partial

from aiohttp import web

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


@route("GET ~/merge_requests/:iid", "include_diverged_commits_count include_rebase_in_progress")
def show_merge_request(call, iid):
    """lib/api/entities/merge_request.rb: these two are there only if asked for."""
    project, mr, extra = call.project, _item(call, iid), {}
    if mr.rebasing:
        mr.rebasing -= 1
        if not mr.rebasing:
            project.rebase(mr)
    if call.flag("include_rebase_in_progress"):
        extra["rebase_in_progress"] = bool(mr.rebasing)
    if call.flag("include_diverged_commits_count"):
        target = project.branches.get(mr.target_branch, mr.base_sha)
        extra["diverged_commits_count"] = project.repository.count(mr.sha, target)
    return shapes.merge_request(project, mr) | extra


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
    "sha squash merge_commit_message squash_commit_message should_remove_source_branch",
)
def merge(call, iid):
    mr = _item(call, iid)
    mr.remove_source_branch |= call.flag("should_remove_source_branch")
    # lib/api/merge_requests.rb, `build_merge_params`: it can be turned on here, and not off.
    mr.squash |= call.flag("squash")
    call.project.merge(
        mr, BOT, *map(call.params.get, ("sha", "merge_commit_message", "squash_commit_message"))
    )
    return shapes.merge_request(call.project, mr)


@route("POST ~/merge_trains/merge_requests/:iid", "sha squash")
def join_train(call, iid):
    """doc/api/merge_trains.md: the answer lists the whole train."""
    mr = _item(call, iid)
    mr.squash |= call.flag("squash")
    call.project.join_train(mr, call.params.get("sha"))
    return [{"merge_request": {"iid": one.iid}, "status": "idle"} for one in call.project.train]


@route("POST ~/merge_requests/:iid/cancel_merge_when_pipeline_succeeds")
def cancel_auto_merge(call, iid):
    """doc/api/merge_trains.md, "Remove a merge request from a merge train"."""
    if (mr := _item(call, iid)) not in call.project.train:
        raise Refusal(406, "Can't cancel the automatic merge")
    call.project.leave_train(mr, BOT)
    return {"status": "success"}


@route("PUT ~/merge_requests/:iid/rebase")
def rebase(call, iid):
    """lib/api/merge_requests.rb: it is done in the background, and takes no `sha`."""
    mr = _item(call, iid)
    if mr.rebasing:
        raise Refusal(409, "Failed to enqueue the rebase operation")
    mr.rebasing, mr.merge_error = 2, None
    return web.json_response({"rebase_in_progress": True}, status=202)


@route("GET ~/merge_requests/:iid/reviewers", PAGED)
def reviewers(call, iid):
    """lib/api/entities/merge_request_reviewer.rb."""
    states = _item(call, iid).reviewers
    return call.page(states, lambda name: {"user": shapes.user(call.gitlab, name), "state": states[name]})


@route("GET ~/merge_requests/:iid/status_checks", PAGED)
def status_checks(call, iid):
    """doc/api/status_checks.md."""
    found(call.project.status_checks is not None)
    results = enumerate(call.project.checks_of(_item(call, iid)).items(), 1)
    return call.page([{"id": id, "name": name, "status": status} for id, (name, status) in results], dict)


@route("POST ~/merge_requests/:iid/status_checks/:id/retry")
def retry_status_check(call, iid, id):
    """doc/api/status_checks.md, "Retry failed status check for a merge request"."""
    mr, name = _item(call, iid), call.project.status_checks[int(id) - 1]
    if call.project.checks_of(mr)[name] != "failed":
        raise Refusal(422, "External status check must be failed")
    call.project.answer_check(mr, name, "pending")
    return web.json_response({"message": "202 Accepted"}, status=202)


@route("POST ~/merge_requests/:iid/pipelines")
def create_pipeline(call, iid):
    """doc/api/merge_requests.md, "Create merge request pipeline"."""
    return shapes.pipeline(call.project.run_pipeline(_item(call, iid), source="merge_request_event"))


@route("GET ~/merge_requests/:iid/diffs", PAGED)
def diffs(call, iid):
    mr = _item(call, iid)
    # Up to 17.9: gitlab.com/gitlab-org/gitlab/-/issues/427168.
    if int(call.params.get("per_page", 20)) > 30:
        raise Refusal(500, "500 Internal Server Error")
    return call.page(
        call.project.repository.changes(mr.base_sha, mr.sha), lambda change: shapes.diff(*change)
    )


@route("GET ~/merge_requests/:iid/pipelines", PAGED)
def pipelines(call, iid):
    return call.page(call.project.pipelines_of(_item(call, iid)), shapes.listed_pipeline)


@route("GET ~/merge_requests/:iid/approvals")
def approvals(call, iid):
    names = _item(call, iid).approvers
    # doc/api/merge_request_approvals.md: only paid tiers count what is left.
    required = call.project.approvals_required
    return {
        **({"approvals_left": max(required - len(names), 0)} if required else {}),
        "user_has_approved": BOT in names,
        "user_can_approve": BOT not in names,
        "approved": bool(names),
        "approved_by": [{"user": shapes.user(call.gitlab, name)} for name in names],
    }


@route(f"GET {ITEM}/notes", f"{PAGED} order_by sort")
def notes(call, kind, iid):
    return call.page(call.select(_item(call, iid, kind).notes, ""), partial(shapes.note, call.project))


@route("GET ~/events", f"{PAGED} action! sort")
def events(call):
    """lib/api/entities/event.rb: an event shows its note as that is now. A system note makes none."""
    call.choice("action", "commented")
    project = call.project
    items = [*project.issues.values(), *project.merge_requests.values()]
    written = [note for item in items for note in item.notes if not note.system]

    def event(note):
        shown = {"action_name": "commented on", "target_type": note.type or "Note", "target_iid": note.id}
        return shown | {"created_at": shapes.when(note.created_at), "note": shapes.note(project, note)}

    return call.page(call.select(written, ""), event)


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
