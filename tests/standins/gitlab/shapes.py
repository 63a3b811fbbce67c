"""Records as the API shows them. Fields may be left out, but none is here that GitLab lacks."""

from tests.standins.gitlab.ci import FINISHED
from tests.standins.gitlab.records import MergeRequest


def when(time):
    return time and time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _stored(record):
    return {"id": record.id, "created_at": when(record.created_at), "updated_at": when(record.updated_at)}


def _same(record, names):
    return {name: getattr(record, name) for name in names.split()}


def user(gitlab, name):
    return name and {
        "id": gitlab.user(name),
        "username": name,
        "name": name.title(),
        "state": "active",
        "locked": False,
        "avatar_url": None,
        "web_url": f"{gitlab.url}/{name}",
    }


def project(p):
    # ee/lib/ee/api/entities/project.rb: each is there only in a tier that has the feature.
    paid = {"merge_trains_enabled": True} if p.merge_trains else {}
    if p.status_checks is not None:
        paid["only_allow_merge_if_all_status_checks_passed"] = p.status_checks_must_pass
    return {
        **paid,
        **_same(p, "id web_url merge_method jobs_enabled squash_option squash_commit_template"),
        "name": p.path.rpartition("/")[2],
        "path": p.path.rpartition("/")[2],
        "path_with_namespace": p.path,
        "default_branch": "main",
        "http_url_to_repo": p.http_url,
        "ssh_url_to_repo": f"git@127.0.0.1:{p.path}.git",
        "archived": False,
        "builds_access_level": "enabled" if p.jobs_enabled else "disabled",
        "ci_config_path": "",
        "auto_devops_enabled": False,
        "only_allow_merge_if_pipeline_succeeds": p.pipeline_must_succeed,
        "only_allow_merge_if_all_discussions_are_resolved": p.discussions_must_be_resolved,
    }


def commit(p, sha):
    parents, date, message = p.repository.git("show", "-s", "--format=%P%n%cI%n%B", sha).split("\n", 2)
    return {
        "id": sha,
        "short_id": sha[:8],
        "parent_ids": parents.split(),
        "title": message.partition("\n")[0],
        "message": message,
        "created_at": date,
        "committed_date": date,
        "web_url": f"{p.web_url}/-/commit/{sha}",
    }


def branch(p, name):
    default = name == "main"
    return {"name": name, "commit": commit(p, p.branches[name]), "default": default, "protected": default}


def tag(p, name):
    target = p.repository.git("rev-parse", f"refs/tags/{name}")
    return {"name": name, "target": target, "commit": commit(p, p.head(target)), "protected": False}


def _item(p, item, folder, sign):
    assignees = [user(p.gitlab, name) for name in item.assignees]
    short = f"{sign}{item.iid}"
    return {
        **_stored(item),
        **_same(item, "iid title description state labels"),
        "project_id": p.id,
        "author": user(p.gitlab, item.author),
        "assignees": assignees,
        "assignee": next(iter(assignees), None),
        "closed_by": user(p.gitlab, item.closed_by),
        "closed_at": when(item.closed_at),
        "milestone": None,
        "user_notes_count": sum(not note.system for note in item.notes),
        "references": {"short": short, "relative": short, "full": p.path + short},
        "web_url": f"{p.web_url}/-/{folder}/{item.iid}",
    }


def issue(p, item):
    return _item(p, item, "issues", "#") | {"type": "ISSUE", "issue_type": "issue", "confidential": False}


def listed_merge_request(p, mr):
    """Lists say nothing of pipelines."""
    conflicts = p.has_conflicts(mr) or mr.sha == mr.base_sha
    return {
        **_item(p, mr, "merge_requests", "!"),
        **_same(mr, "source_branch target_branch sha draft squash merge_commit_sha squash_commit_sha"),
        "source_project_id": p.id + mr.fork,
        "target_project_id": p.id,
        "reviewers": [user(p.gitlab, name) for name in mr.reviewers],
        "work_in_progress": mr.draft,
        "merge_user": user(p.gitlab, mr.merged_by),
        "merged_by": user(p.gitlab, mr.merged_by),
        "merged_at": when(mr.merged_at),
        # A train is a kind of auto-merge: doc/api/merge_trains.md.
        "merge_when_pipeline_succeeds": mr in p.train,
        "force_remove_source_branch": mr.remove_source_branch,
        "merge_status": "cannot_be_merged" if conflicts else "can_be_merged",
        "detailed_merge_status": p.merge_status(mr),
        "has_conflicts": conflicts,
        "blocking_discussions_resolved": not (p.discussions_must_be_resolved and mr.unresolved),
    }


def merge_request(p, mr):
    head = p.head_pipeline(mr)
    return listed_merge_request(p, mr) | {
        "head_pipeline": head and pipeline(head),
        "diff_refs": {"base_sha": mr.base_sha, "start_sha": mr.base_sha, "head_sha": mr.sha},
        "merge_error": mr.merge_error,
        "user": {"can_merge": p.bot_may_merge},
    }


def diff(letter, path, hunks):
    return {
        "old_path": path,
        "new_path": path,
        "a_mode": "0" if letter == "A" else "100644",
        "b_mode": "0" if letter == "D" else "100644",
        "diff": hunks,
        "new_file": letter == "A",
        "renamed_file": False,
        "deleted_file": letter == "D",
    }


def note(p, n):
    shown = {
        **_stored(n),
        **_same(n, "type body system resolvable"),
        "author": user(p.gitlab, n.author),
        "project_id": p.id,
        "noteable_id": n.item.id,
        "noteable_iid": n.item.iid,
        "noteable_type": "MergeRequest" if isinstance(n.item, MergeRequest) else "Issue",
        "confidential": False,
        "internal": False,
    }
    if n.position:
        shown |= {"position": n.position, "commit_id": None}
    if n.resolvable:
        shown |= {"resolved": bool(n.resolved_by), "resolved_by": user(p.gitlab, n.resolved_by)}
    return shown


def discussion(p, notes):
    first = notes[0]
    return {"id": first.discussion, "individual_note": not first.type, "notes": [note(p, n) for n in notes]}


def listed_pipeline(run):
    return {
        **_stored(run),
        **_same(run, "iid sha ref status source"),
        "project_id": run.project.id,
        "web_url": f"{run.project.web_url}/-/pipelines/{run.id}",
    }


def pipeline(run):
    finished = when(run.updated_at) if run.status in FINISHED else None
    return listed_pipeline(run) | {"tag": run.tag, "yaml_errors": None, "finished_at": finished}


def job(j):
    shown = _same(j, "id name status allow_failure") | _same(j.pipeline, "ref tag")
    shown |= {"stage": "test", "created_at": when(j.created_at), "pipeline": listed_pipeline(j.pipeline)}
    shown["web_url"] = f"{j.pipeline.project.web_url}/-/jobs/{j.id}"
    if j.status == "failed":
        shown["failure_reason"] = "unknown_failure" if j.downstream else "script_failure"
    return shown | ({"downstream_pipeline": listed_pipeline(j.downstream)} if j.downstream else {})
