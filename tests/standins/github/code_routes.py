"""The repository, its refs and its checks."""

from tests.standins.github.project import user
from tests.standins.github.routing import found, invalid, route
from tests.standins.gitlab.records import Refusal

PAGES = "per_page page"


def _ref(name, sha):
    return {"ref": f"refs/{name}", "object": {"sha": sha, "type": "commit"}}


@route("GET ")
def repository(call):
    project = call.project
    names = {"merge": "allow_merge_commit", "squash": "allow_squash_merge", "rebase": "allow_rebase_merge"}
    allowed = {name: method in project.methods for method, name in names.items()}
    return {"id": project.id, "owner": user(project.path.partition("/")[0])} | allowed


@route("GET /rules/branches/{branch}", PAGES)
def rules(call, branch):
    if call.project.rules is None:
        raise Refusal(403, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
    return call.page(call.project.rules if branch == "main" else [])


@route("GET /branches/{branch}")
def branch(call, name):
    """ "Get a branch" in the REST reference. Of classic protection, it shows only the required checks."""
    sha, classic = found(call.project.head(f"refs/heads/{name}")), name == "main" and call.project.classic
    names = list(classic.checks) if classic else []
    required = {"contexts": names, "checks": [{"context": one, "app_id": None} for one in names]}
    required["enforcement_level"] = "non_admins" if names else "off"
    return {
        "commit": {"sha": sha},
        "protection": {"enabled": bool(classic), "required_status_checks": required},
    }


@route("GET /git/ref/{ref+}")
def ref(call, name):
    return _ref(name, found(call.project.head(f"refs/{name}")))


@route("GET /git/matching-refs/{ref+}")
def matching_refs(call, start):
    kind, _, prefix = start.partition("/")
    refs = call.project.repository.refs(kind)
    return [_ref(f"{kind}/{name}", sha) for name, sha in refs.items() if name.startswith(prefix)]


@route("POST /git/refs", "ref! sha!", 201)
def create_ref(call):
    name, sha = call.params["ref"], call.params["sha"]
    if call.project.head(name):
        raise invalid("Reference already exists")
    call.project.repository.git("update-ref", name, sha)
    return _ref(name.removeprefix("refs/"), sha)


@route("GET /contents/{path+}", "ref")
def folder(call, path):
    names = call.project.repository.git("ls-tree", "--name-only", call.params["ref"], f"{path}/")
    return [{"type": "file", "path": name} for name in found(names).splitlines()]


@route("GET /commits/{ref}/check-runs", PAGES)
def check_runs(call, sha):
    return _counted(
        call, "check_runs", _latest(one for one in call.project.check_runs if one["head_sha"] == sha)
    )


@route("GET /commits/{ref}/status", PAGES)
def combined_status(call, sha):
    latest = list({one["context"]: one for on, one in call.project.statuses if on == sha}.values())
    states = {one["state"] for one in latest}
    state = "failure" if states & {"failure", "error"} else "success" if states == {"success"} else "pending"
    return {"state": state} | _counted(call, "statuses", latest)


@route("GET /actions/runs", f"{PAGES} head_sha! exclude_pull_requests")
def runs(call):
    fitting = [run for run in reversed(call.project.runs) if run["head_sha"] == call.params["head_sha"]]
    return _counted(call, "workflow_runs", fitting)


@route("GET /actions/runs/{run_id}/jobs", PAGES)
def jobs(call, id):
    [suite] = found([run["check_suite_id"] for run in call.project.runs if run["id"] == int(id)])
    latest = _latest(one for one in call.project.check_runs if one["check_suite"]["id"] == suite)
    return _counted(
        call, "jobs", [{k: job[k] for k in ("id", "name", "status", "conclusion")} for job in latest]
    )


@route("POST /actions/runs/{run_id}/rerun", status=201)
@route("POST /actions/runs/{run_id}/rerun-failed-jobs", status=201)
def rerun(call, id):
    """ "Re-running workflows and jobs": the run keeps its id, and gets another attempt."""
    [run] = found([run for run in call.project.runs if run["id"] == int(id)])
    if run["status"] != "completed":
        raise Refusal(403, "This workflow is already running")
    run["run_attempt"] += 1
    call.project.set_result(run, "queued")
    return {}


@route("GET /actions/jobs/{job_id}/logs", status=302)
def log(call, id):
    found(call.project.logs.get(int(id)) is not None)
    call.headers["Location"] = f"{call.project.github.storage_url}/logs/{id}?sig=a%2Bb%3D"


def _latest(check_runs):
    return list({(one["check_suite"]["id"], one["name"]): one for one in check_runs}.values())


def _counted(call, name, rows):
    return {"total_count": len(rows), name: call.page(rows)}
