"""Users, the project, its repository and its pipelines."""

import base64
from functools import partial

from aiohttp import web

from tests.standins.gitlab import shapes
from tests.standins.gitlab.ci import trace
from tests.standins.gitlab.records import BOT, Refusal
from tests.standins.gitlab.routing import DATED, PAGED, found, route


@route("GET /user")
def me(call):
    return shapes.user(call.gitlab, BOT) | {"bot": True}


@route("GET /users", f"{PAGED} username!")
def users(call):
    names = [name for name in call.gitlab.users if name.lower() == call.params["username"].lower()]
    return call.page(names, partial(shapes.user, call.gitlab))


@route("GET ~")
def project(call):
    return shapes.project(call.project)


@route("GET ~/push_rule")
def push_rule(call):
    """Only a paid plan has it."""
    return found(call.project.push_rule, "Push Rule")


@route("GET ~/repository/branches", PAGED)
def branches(call):
    return call.page(call.project.branches, partial(shapes.branch, call.project))


@route("GET ~/repository/branches/:name")
def branch(call, name):
    found(name in call.project.branches, "Branch")
    return shapes.branch(call.project, name)


@route("POST ~/repository/branches", "branch! ref!")
def create_branch(call):
    name, ref = call.params["branch"], call.params["ref"]
    if name in call.project.branches:
        raise Refusal(400, "Branch already exists")
    if not call.project.head(ref):
        raise Refusal(400, f"Failed to create branch '{name}': invalid reference name '{ref}'")
    call.project.repository.git("branch", name, ref)
    call.project.follow_pushes()
    return branch(call, name)


@route("GET ~/repository/tags", PAGED)
def tags(call):
    return call.page(
        call.project.repository.refs("tags", "--sort=-creatordate"), partial(shapes.tag, call.project)
    )


@route("GET ~/repository/tags/:name")
def tag(call, name):
    found(name in call.project.repository.refs("tags"), "Tag")
    return shapes.tag(call.project, name)


@route("GET ~/repository/commits/:ref")
def commit(call, ref):
    return shapes.commit(call.project, found(call.project.head(ref), "Commit"))


@route("GET ~/repository/commits/:ref/refs", f"{PAGED} type")
def refs_containing(call, ref):
    """Not only those that point at the commit."""
    sha, wanted = found(call.project.head(ref), "Commit"), call.choice("type", "all", "branch", "tag")
    refs = [
        {"type": kind, "name": name}
        for kind, folder in {"branch": "heads", "tag": "tags"}.items()
        if wanted in ("all", kind)
        for name in call.project.repository.refs(folder, f"--contains={sha}")
    ]
    return call.page(refs, dict)


@route("GET ~/repository/files/:path", "ref!")
def file(call, path):
    sha = found(call.project.head(call.params["ref"]), "Commit")
    found(call.project.repository.git("ls-tree", sha, "--", path), "File")
    content = base64.b64encode(call.project.read(sha, path).encode()).decode()
    return {
        "file_path": path,
        "ref": call.params["ref"],
        "commit_id": sha,
        "encoding": "base64",
        "content": content,
    }


def _pipelines(call):
    if not call.project.jobs_enabled:
        raise Refusal(403, "403 Forbidden")
    return call.project.pipelines


def _pipeline(call, id):
    return found(next((run for run in _pipelines(call) if str(run.id) == id), None))


@route("GET ~/pipelines", f"{DATED} sha ref status source scope")
def pipelines(call):
    children = call.params.get("source") == "parent_pipeline"
    runs = [run for run in _pipelines(call) if children or run.source != "parent_pipeline"]
    if "scope" in call.params:
        # The newest pipeline of each ref that still exists. The other filters apply only after that.
        tags = call.choice("scope", "tags", "branches") == "tags"
        refs = call.project.repository.refs("tags" if tags else "heads")
        runs = {run.ref: run for run in runs if run.tag == tags and run.ref in refs}.values()
    runs = call.select(runs, "sha ref status source", ("id", "status", "ref", "updated_at"))
    return call.page(runs, lambda run: shapes.listed_pipeline(run) | {"name": None})


@route("GET ~/pipelines/:id")
def pipeline(call, id):
    return shapes.pipeline(_pipeline(call, id))


@route("POST ~/pipelines/:id/retry")
def retry(call, id):
    """doc/api/pipelines.md, "Retry jobs in a pipeline"."""
    call.project.retry(_pipeline(call, id))
    return pipeline(call, id)


@route("GET ~/pipelines/:id/(?P<kind>jobs|bridges)", f"{PAGED} scope include_retried")
def jobs(call, id, kind):
    listed = [
        job
        for job in reversed(_pipeline(call, id).jobs)
        if bool(job.downstream) == (kind == "bridges")
        and job.status in (call.list("scope") or [job.status])
        and (call.flag("include_retried") or not job.retried)
    ]
    return call.page(listed, shapes.job)


@route("GET ~/jobs/:id/trace")
def job_log(call, id):
    every = (job for run in _pipelines(call) for job in run.jobs if not job.downstream)
    job = found(next((job for job in every if str(job.id) == id), None))

    async def chunks():
        for chunk in trace(job):
            yield chunk

    return web.Response(body=chunks(), content_type="text/plain")
