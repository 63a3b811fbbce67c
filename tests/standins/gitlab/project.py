"""A project: its branches, its issues, and the life of its merge requests."""

import re

from tests.standins.gitlab.ci import FINISHED, Ci
from tests.standins.gitlab.conversation import Conversation
from tests.standins.gitlab.records import BOT, Issue, MergeRequest, Refusal, next_id
from tests.standins.gitlab.repository import Repository
from tests.standins.gitlab.rules import Rules


class Project(Conversation, Ci, Rules):
    merge_method = "merge"
    squash_option = "default_off"
    squash_commit_template = push_rule = None
    pipeline_must_succeed = discussions_must_be_resolved = hidden = False
    jobs_enabled = bot_may_merge = True
    approvals_required = 0

    def __init__(self, gitlab, path):
        self.gitlab, self.clock, self.path, self.id = gitlab, gitlab.clock, path, next_id()
        self.repository = Repository(gitlab.folder / f"{path}.git")
        self.issues, self.merge_requests, self.pipelines, self.branches = {}, {}, [], {}
        self.cached_rows, self.lfs_objects, self.lfs_enabled = {}, {}, True
        # The pipeline of each merge request that is on the train.
        self.train = {}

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
                # A fork's branch is in another project.
                if not mr.fork:
                    self.close(mr, by)
            elif mr.state == "opened" and mr.sha != self.branches[mr.source_branch]:
                # doc/ci/pipelines/merge_trains.md, "Merge request dropped from the merge train".
                if mr in self.train:
                    self.leave_train(mr, by)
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
        if by in mr.reviewers:
            mr.reviewers[by] = "approved"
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
        unmet = any(result != "passed" for result in self.checks_of(mr).values())
        obstacles = {
            "draft_status": mr.draft,
            "commits_status": mr.sha == mr.base_sha,
            "discussions_not_resolved": self.discussions_must_be_resolved and mr.unresolved,
            "ci_still_running": self.pipeline_must_succeed and status not in (None, *FINISHED),
            "ci_must_pass": self.pipeline_must_succeed and status != "success",
            "not_approved": len(mr.approvers) < self.approvals_required,
            # doc/api/merge_requests.md, "Merge status". Only the first that stands is named.
            "requested_changes": self.changes_block and "requested_changes" in mr.reviewers.values(),
            "status_checks_must_pass": self.status_checks_must_pass and unmet,
            "conflict": self.has_conflicts(mr),
            "need_rebase": self.must_rebase(mr),
        }
        return next((name for name, stands in obstacles.items() if stands), "mergeable")

    def merge(self, mr, by, sha=None, message="", squash_message=""):
        """It lands at once even where there is a train: gitlab.com/gitlab-org/gitlab/-/work_items/597962."""
        self.follow_pushes()
        if by == BOT and not self.bot_may_merge:
            raise Refusal(401, "401 Unauthorized")
        if sha not in (None, mr.sha):
            raise Refusal(409, f"SHA does not match HEAD of source branch: {mr.sha}")
        if self.merge_status(mr) != "mergeable":
            raise Refusal(405, "405 Method Not Allowed")
        # As older servers do: gitlab.com/gitlab-org/gitlab/-/merge_requests/215214.
        if by == BOT and self.squash_option == "always" and not mr.squash:
            raise Refusal(422, "Branch cannot be merged")
        landed = self._merged(mr, message, squash_message)
        self.repository.git("update-ref", f"refs/heads/{mr.target_branch}", landed)
        mr.state, mr.merged_by = "merged", by
        mr.merged_at = mr.updated_at = self.clock.now()
        if mr.remove_source_branch:
            self.delete_branch(mr.source_branch)
        self.follow_pushes()
        for iid in re.findall(r"(?i)\b(?:closes|fixes|resolves) #(\d+)", mr.description or ""):
            if mr.target_branch == "main" and int(iid) in self.issues:
                self.close(self.issues[int(iid)], by)

    def _merged(self, mr, message, squash_message):
        """The target's next commit. A fast-forward leaves `merge_commit_sha` empty."""
        target, head = self.branches[mr.target_branch], mr.sha
        if self.squash_option == "always" or mr.squash:
            # app/services/merge_requests/squash_service.rb: the caller's message, or else the template.
            words = squash_message or (self.squash_commit_template or "%{title}").replace(
                "%{title}", mr.title
            )
            head = mr.squash_commit_sha = self.repository.commit(f"{head}^{{tree}}", words, mr.base_sha)
        if self.merge_method == "ff":
            return head
        message = message or f"Merge branch '{mr.source_branch}' into '{mr.target_branch}'"
        tree = self.repository.merged_tree(target, head)
        mr.merge_commit_sha = self.repository.commit(tree, message, target, head)
        return mr.merge_commit_sha
