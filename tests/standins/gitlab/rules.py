"""Merge trains, rebases, reviewers and external status checks. Paths are in GitLab's repository."""

from tests.standins.gitlab.records import BOT, Refusal


class Rules:
    merge_trains = status_checks_must_pass = changes_block = False
    # Their names. None in a tier that lacks the feature.
    status_checks = None
    rebase_error = None

    def request_changes(self, mr, by):
        """doc/user/project/merge_requests/reviews/_index.md: it blocks only in paid tiers."""
        mr.reviewers[by] = "requested_changes"
        self._note(mr, by, "requested changes", system=True)

    def answer_check(self, mr, name, status):
        """doc/api/status_checks.md: an answer is for one commit."""
        mr.check_results[mr.sha, name] = status

    def checks_of(self, mr):
        return {name: mr.check_results.get((mr.sha, name), "pending") for name in self.status_checks or ()}

    def must_rebase(self, mr):
        """doc/user/project/merge_requests/methods/_index.md, "Rebasing in (semi-)linear merge methods"."""
        linear = self.merge_method != "merge" and not self.merge_trains
        return linear and not self.repository.contains(mr.sha, self.branches[mr.target_branch])

    def rebase(self, mr):
        """app/services/merge_requests/rebase_service.rb. Unlike GitLab's, it makes one commit of them all."""
        target = self.branches[mr.target_branch]
        tree = self.repository.merged_tree(target, mr.sha)
        conflict = "Rebase failed: Rebase locally, resolve all conflicts, then push the branch."
        mr.merge_error = self.rebase_error or (None if tree else conflict)
        if not mr.merge_error:
            message = self.repository.git("show", "-s", "--format=%B", mr.sha)
            commit = self.repository.commit(tree, message, target)
            self.repository.git("update-ref", f"refs/heads/{mr.source_branch}", commit)
            self.follow_pushes()

    def join_train(self, mr, sha=None):
        """ee/lib/api/merge_trains.rb, and ee/app/services/merge_trains/add_merge_request_service.rb."""
        if sha not in (None, mr.sha):
            raise Refusal(409, f"SHA does not match HEAD of source branch: {mr.sha}")
        if not self.bot_may_merge:
            raise Refusal(401, "401 Unauthorized")
        if mr in self.train:
            raise Refusal(409, "Merge request is already set to Auto-Merge")
        if not self.merge_trains or self.merge_status(mr) != "mergeable":
            raise Refusal(400, "Failed to merge")
        target = self.branches[mr.target_branch]
        commit = self.repository.commit(self.repository.merged_tree(target, mr.sha), "Train", target, mr.sha)
        self.train[mr] = self.run_pipeline(mr, sha=commit, source="merge_request_event")
        self.train[mr].ref = f"refs/merge-requests/{mr.iid}/train"
        self._record_edit(mr, BOT, "started a merge train")

    def leave_train(self, mr, by, status="canceled", log=None):
        self.set_status(self.train.pop(mr), status, log)
        self._record_edit(mr, by, "removed this merge request from the merge train")

    def finish_train(self, mr, status, log=None):
        """doc/ci/pipelines/merge_trains.md: a pipeline that passes merges it, and one that fails drops it."""
        if status != "success":
            return self.leave_train(mr, BOT, status, log)
        self.set_status(self.train.pop(mr), status, log)
        return self.merge(mr, BOT)
