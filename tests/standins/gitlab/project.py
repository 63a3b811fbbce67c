"""A project: its branches, its issues, and the life of its merge requests."""

import re

from tests.standins.gitlab.ci import FINISHED, Ci
from tests.standins.gitlab.conversation import Conversation
from tests.standins.gitlab.records import BOT, Issue, MergeRequest, Refusal, next_id
from tests.standins.gitlab.repository import Repository


class Project(Conversation, Ci):
    merge_method = "merge"
    squash = pipeline_must_succeed = discussions_must_be_resolved = hidden = False
    jobs_enabled = bot_may_merge = True
    approvals_required = 0

    def __init__(self, gitlab, path):
        self.gitlab, self.clock, self.path, self.id = gitlab, gitlab.clock, path, next_id()
        self.repository = Repository(gitlab.folder / f"{path}.git")
        self.issues, self.merge_requests, self.pipelines, self.branches = {}, {}, [], {}
        self.cached_rows, self.lfs_objects, self.lfs_enabled = {}, {}, True

    @property
    def web_url(self):
        return f"{self.gitlab.url}/{self.path}"

    @property
    def http_url(self):
        return f"{self.web_url}.git"

    def head(self, ref):
        return self.repository.resolve(ref)

    def read(self, ref, path):
        return self.repository.git("show", f"{ref}:{path}")

    def push(self, branch, files, start="main", by="lead"):
        parent = self.head(branch) or self.head(start)
        self.repository.write(branch, parent, files, f"Write {', '.join(files)}")
        self.follow_pushes(by)
        return self.branches[branch]

    def tag(self, name, ref="main"):
        self.repository.git("tag", "-am", name, name, ref)

    def delete_branch(self, name):
        self.repository.git("update-ref", "-d", f"refs/heads/{name}")
        self.follow_pushes()

    def follow_pushes(self, by=BOT):
        self.branches = self.repository.refs("heads")
        for mr in self.merge_requests.values():
            if mr.state == "opened" and mr.source_branch not in self.branches:
                self.close(mr, by)
            elif mr.state == "opened" and mr.sha != self.branches[mr.source_branch]:
                self._take_head(mr)
                self._record_edit(mr, by, f"added 1 commit\n\n<ul><li>{mr.sha[:8]}</li></ul>")

    def _take_head(self, mr):
        mr.sha = self.branches[mr.source_branch]
        mr.base_sha = self.repository.git("merge-base", self.branches[mr.target_branch], mr.sha)
        self.repository.git("update-ref", f"refs/merge-requests/{mr.iid}/head", mr.sha)

    def open_issue(self, by, title, description="", labels=(), assignee=BOT):
        issue = Issue(
            created_at=self.clock.now(),
            iid=len(self.issues) + 1,
            author=by,
            title=title,
            description=description or None,
            labels=sorted(labels),
        )
        self.issues[issue.iid] = issue
        self.assign(issue, by, assignee)
        return issue

    def open_merge_request(self, by, branch, title, target="main", **fields):
        self.follow_pushes()
        for side, name in {"source_branch": branch, "target_branch": target}.items():
            if name not in self.branches:
                raise Refusal(400, {side: ["does not exist"]})
        for mr in self.merge_requests.values():
            if (mr.state, mr.source_branch, mr.target_branch) == ("opened", branch, target):
                raise Refusal(
                    409, [f"Another open merge request already exists for this source branch: !{mr.iid}"]
                )
        mr = MergeRequest(
            created_at=self.clock.now(),
            iid=len(self.merge_requests) + 1,
            author=by,
            title=title,
            source_branch=branch,
            target_branch=target,
            sha="",
            **fields,
        )
        self._take_head(mr)
        self.merge_requests[mr.iid] = mr
        return mr

    def approve(self, mr, by):
        mr.approvers.append(by)
        self._note(mr, by, "approved this merge request", system=True)

    def has_conflicts(self, mr):
        return mr.state == "opened" and not self.repository.merged_tree(
            self.branches[mr.target_branch], mr.sha
        )

    def merge_status(self, mr):
        if mr.state != "opened":
            return "not_open"
        if mr.detailed_status:
            return mr.detailed_status
        pipeline = self.head_pipeline(mr)
        status = pipeline.status if pipeline and pipeline.source_sha == mr.sha else None
        target = self.branches[mr.target_branch]
        obstacles = {
            "draft_status": mr.draft,
            "commits_status": mr.sha == mr.base_sha,
            "discussions_not_resolved": self.discussions_must_be_resolved and mr.unresolved,
            "ci_still_running": self.pipeline_must_succeed and status not in (None, *FINISHED),
            "ci_must_pass": self.pipeline_must_succeed and status != "success",
            "not_approved": len(mr.approvers) < self.approvals_required,
            "conflict": self.has_conflicts(mr),
            "need_rebase": self.merge_method == "ff" and not self.repository.contains(mr.sha, target),
        }
        return next((name for name, stands in obstacles.items() if stands), "mergeable")

    def merge(self, mr, by, sha=None, message=""):
        self.follow_pushes()
        if by == BOT and not self.bot_may_merge:
            raise Refusal(401, "401 Unauthorized")
        if sha not in (None, mr.sha):
            raise Refusal(409, f"SHA does not match HEAD of source branch: {mr.sha}")
        if self.merge_status(mr) != "mergeable":
            raise Refusal(405, "405 Method Not Allowed")
        self.repository.git("update-ref", f"refs/heads/{mr.target_branch}", self._merged(mr, message))
        mr.state, mr.merged_by = "merged", by
        mr.merged_at = mr.updated_at = self.clock.now()
        if mr.remove_source_branch:
            self.delete_branch(mr.source_branch)
        self.follow_pushes()
        for iid in re.findall(r"(?i)\b(?:closes|fixes|resolves) #(\d+)", mr.description or ""):
            if mr.target_branch == "main" and int(iid) in self.issues:
                self.close(self.issues[int(iid)], by)

    def _merged(self, mr, message):
        """The target's next commit. A fast-forward leaves `merge_commit_sha` empty."""
        target, head = self.branches[mr.target_branch], mr.sha
        if self.squash or mr.squash:
            head = mr.squash_commit_sha = self.repository.commit(f"{head}^{{tree}}", mr.title, mr.base_sha)
        if self.merge_method == "ff":
            return head
        message = message or f"Merge branch '{mr.source_branch}' into '{mr.target_branch}'"
        tree = self.repository.merged_tree(target, head)
        mr.merge_commit_sha = self.repository.commit(tree, message, target, head)
        return mr.merge_commit_sha
