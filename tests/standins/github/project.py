"""One repository, and what people and CI can do in it. Most records are kept as REST shows them."""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from tests.standins.github.protection import Protection
from tests.standins.gitlab.records import BOT, next_id
from tests.standins.gitlab.repository import Repository


def user(name):
    return name and {"login": name, "type": "Bot" if name.endswith("[bot]") else "User"}


def mentions_in(text):
    prose = re.sub(r"(?s)<code[ >].*?</code>", " ", MarkdownIt("commonmark").enable("table").render(text))
    return re.findall(r"(?<!\w)@[\w-]+", prose)


def progress(result):
    running = result in ("queued", "in_progress", "waiting")
    return {"status": result if running else "completed", "conclusion": None if running else result}


@dataclass(eq=False)
class Item:
    """An issue or, with a branch, a pull request."""

    number: int
    author: str
    title: str
    body: str | None
    updated_at: str
    state: str = "open"
    labels: list = field(default_factory=list)
    assignees: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    events: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    branch: str = ""
    target: str = ""
    sha: str = ""
    base: str = ""
    fork: bool = False
    draft: bool = False
    merged_at: str | None = None
    merged_as: str | None = None
    # The two commits for which `mergeable` has been worked out.
    checked: tuple = ()
    reviews: list = field(default_factory=list)
    on_lines: list = field(default_factory=list)
    resolved: set = field(default_factory=set)


class Project:
    def __init__(self, github, path):
        self.github, self.path, self.id = github, path, next_id()
        self.repository = Repository(github.folder / f"{path}.git")
        self.items, self.runs, self.check_runs, self.statuses, self.logs = {}, [], [], [], {}
        self.comment_edits = {}
        self.members = {BOT, "lead", "operator"}
        self.hidden, self.bot_may_merge = False, True
        self.methods, self.rules = {"merge", "squash", "rebase"}, []
        # The words with which a rule that the bot cannot read refuses each method.
        self.refusals = {}
        self.classic, self.queue, self.merge_results = None, [], {}
        # An admin is exempt from classic protection by default, and a ruleset can list admins too.
        self.bot_is_admin = False

    def protect(self, by="classic", **demands):
        if by == "classic":
            self.classic = Protection(**demands)
        else:
            self.rules = Protection(**demands).as_rules()

    def finish_queue(self, passed=True):
        """The first in the queue is merged, or else dropped: "Managing a merge queue"."""
        pull = self.queue.pop(0)
        if passed:
            self.merge(pull, "github-merge-queue[bot]")

    @property
    def url(self):
        return f"{self.github.url}/{self.path}"

    def head(self, ref):
        return self.repository.resolve(ref)

    def read(self, ref, path):
        return self.repository.git("show", f"{ref}:{path}")

    def push(self, branch, files):
        self.repository.write(branch, self.head(branch) or self.head("main"), files, "Change")
        self.follow_pushes()
        return self.head(branch)

    def follow_pushes(self):
        heads = self.repository.refs("heads")
        for pull in self.items.values():
            if pull.state == "open" and heads.get(pull.branch, pull.sha) != pull.sha:
                pull.sha = heads[pull.branch]
                self._keep_head(pull)
                self.touch(pull)

    def touch(self, item):
        item.updated_at = self.github.now()

    def open_issue(self, by, title, body=None, assignee=BOT, **fields):
        self._written(by, f"{title}\n{body}")
        item = Item(len(self.items) + 1, by, title, body, self.github.now(), **fields)
        self.items[item.number] = item
        if assignee:
            self.assign(item, by, assignee)
        return item

    def open_pull(self, by, branch, title="Fix it", body=None, target="main", **fields):
        sides = {"branch": branch, "target": target, "sha": self.head(branch), "base": self.head(target)}
        self._keep_head(pull := self.open_issue(by, title, body, None, **sides, **fields))
        return pull

    def _keep_head(self, pull):
        """As in "Checking out pull requests locally"."""
        if pull.sha:
            self.repository.git("update-ref", f"refs/pull/{pull.number}/head", pull.sha)

    def assign(self, item, by, to=BOT):
        item.assignees.append(to)
        self._event(item, "assigned", to, assignee=user(to), assigner=user(by))

    def unassign(self, item, by, to=BOT):
        item.assignees.remove(to)
        self._event(item, "unassigned", to, assignee=user(to), assigner=user(by))

    def label(self, item, by, name):
        """The `labeled` event of "Issue event types"."""
        item.labels.append(name)
        self._event(item, "labeled", by, label={"name": name})

    def retitle(self, item, by, title):
        self._event(item, "renamed", by, rename={"from": item.title, "to": title})
        item.title = title

    def rewrite(self, item, by, body):
        """No REST event tells of this."""
        editor = by and {"__typename": user(by)["type"], "login": by.removesuffix("[bot]")}
        item.edits.insert(0, {"editedAt": self.github.now(), "editor": editor})
        item.body = body
        self.touch(item)

    def close(self, item, by):
        item.state = "closed"
        self._event(item, "closed", by)

    def comment(self, item, by, text, file="", line=None, reply_to=None):
        self._written(by, text)
        id, now = next_id(), self.github.now()
        made = {"id": id, "node_id": f"C_{id}", "user": user(by), "body": text}
        made |= {"created_at": now, "updated_at": now}
        made["html_url"] = f"{self.url}/{'pull' if item.branch else 'issues'}/{item.number}#comment-{id}"
        self.comment_edits[made["node_id"]] = []
        if reply_to:
            made |= {key: reply_to[key] for key in ("path", "line")} | {"in_reply_to_id": reply_to["id"]}
        elif file:
            made |= {"path": file, "line": line}
        if "path" in made:
            # A comment on a line always comes in a review, if only an empty one.
            self.review(item, by, "COMMENTED")
        (item.on_lines if "path" in made else item.comments).append(made)
        self.touch(item)
        return made

    def edit_comment(self, comment, by, text):
        """Only GraphQL tells who did it."""
        edit = {"editedAt": self.github.now(), "editor": {"__typename": "User", "login": by}}
        self.comment_edits[comment["node_id"]].insert(0, edit)
        comment |= {"body": text, "updated_at": self.github.now()}

    def review(self, pull, by, state, text="", commit=None):
        made = {"id": next_id(), "user": user(by), "body": text, "state": state}
        made["commit_id"] = commit or pull.sha
        pull.reviews.append(made | ({} if state == "PENDING" else {"submitted_at": self.github.now()}))
        self.touch(pull)

    def resolve(self, pull, comment):
        pull.resolved.add(comment["id"])

    def merge(self, pull, by, method="merge", message="Merge"):
        target = self.head(pull.target)
        parents = (target, pull.sha) if method == "merge" else (target,)
        pull.merged_as = self.repository.commit(
            self.repository.merged_tree(target, pull.sha), message, *parents
        )
        self.repository.git("update-ref", f"refs/heads/{pull.target}", pull.merged_as)
        pull.merged_at = self.github.now()
        for item in (pull, *(self.items[int(n)] for n in re.findall(r"Closes #(\d+)", pull.body or ""))):
            self.close(item, by)

    def run_workflow(self, ref, result, log="", sha=None, name="CI", event="push", path=""):
        """With one job, unless it could not start."""
        id, ids = next_id(), {run["name"]: run["workflow_id"] for run in self.runs}
        run = {"id": id, "name": name, "workflow_id": ids.get(name, id), "check_suite_id": next_id()}
        run |= {"run_attempt": 1, "event": event, "head_branch": ref, "head_sha": sha or self.head(ref)}
        run["path"] = path or ".github/workflows/ci.yml"
        run["html_url"] = f"{self.url}/actions/runs/{id}"
        self.runs.append(run)
        self.set_result(run, result)
        if result != "startup_failure":
            self.add_job(run, "test", result, log)
        return run

    def set_result(self, run, result):
        run |= progress(result) | {"updated_at": self.github.now()}

    def add_job(self, run, name, result, log=""):
        job = self.check(run["head_sha"], name, result, suite=run["check_suite_id"])
        self.logs[job["id"]] = log
        return job

    def check(self, sha, name, result, summary=None, suite=None, app=15368):
        made = {"id": next_id(), "name": name, "head_sha": sha, "check_suite": {"id": suite or next_id()}}
        made |= progress(result) | {"html_url": f"{self.url}/runs/{made['id']}"}
        made["app"] = {"id": app}
        made["completed_at"] = made["conclusion"] and self.github.now()
        made["output"] = {"title": None, "summary": summary, "text": None}
        self.check_runs.append(made)
        return made

    def status(self, sha, context, state, description=None):
        made = {"id": next_id(), "context": context, "state": state, "description": description}
        self.statuses.append((sha, made | {"target_url": None, "updated_at": self.github.now()}))

    def _event(self, item, kind, actor, **more):
        event = {"id": next_id(), "event": kind, "actor": user(actor), "created_at": self.github.now()}
        item.events.append(event | more)
        self.touch(item)

    def _written(self, by, text):
        # Code mentions nobody: IGNORE_PARENTS in html-pipeline's lib/html/pipeline/@mention_filter.rb.
        if by == self.github.account and "@" in text:
            self.github.mentions += mentions_in(text)
