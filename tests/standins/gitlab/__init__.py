"""A strict stand-in for GitLab's REST API (v4) and its git over HTTP, on real bare repositories.

It runs in the test's loop, so a blocking client (python-gitlab, git) must run in a thread or a process.
`tests.support.gitlab` has the fixture, and points a `site` at it.

    async with FakeGitLab(folder, tls=False) as gitlab:     # .url, .token, .env; with TLS, .ca_file
        api = gitlab.project                                # acme/api; more with gitlab.add_project(path)

The token's user is BOT. People are user names, and exist once they have acted. These calls are synchronous.

    Git     api.push(branch, {"a.txt": "text"}, start="main") -> sha;  api.tag(name, ref);  api.head(ref)
            api.read(ref, path);  api.delete_branch(name);  api.http_url;  api.repository.path
    Issues  issue = api.open_issue(by, title, description="", labels=(), assignee=BOT);  api.issues[iid]
            api.assign(issue, by, to=BOT);  api.edit(issue, by, title=, description=, labels=)
    Merge   mr = api.open_merge_request(by, branch, title, target="main");  api.merge_requests[iid]
            api.approve(mr, by);  api.merge(mr, by);  api.edit(mr, by, title="Draft: x");  mr.sha, mr.state
            mr.detailed_status = "not_approved" forces `detailed_merge_status`;  api.resolve(note, by)
    Both    note = api.comment(item, by, text, thread=False, file="", line=None, reply_to=note)
            api.close(item, by);  api.reopen(item, by);  item.notes;  item.said_by(BOT)
            api.edit_comment(note, by, text)
    CI      pipeline = api.run_pipeline(mr or ref, "failed", log="...", sha=None, source="push")
            api.set_status(pipeline, "success");  api.add_job(pipeline, name, status, log, allow_failure=)
            api.add_child(pipeline, "failed", log="...");  api.retry(pipeline);  api.pipelines
            A log is text, or a function that yields chunks of bytes. No pipeline starts by itself.
    Rules   api.merge_method = "rebase_merge" or "ff";  api.squash_option, api.squash_commit_template,
            api.pipeline_must_succeed, api.jobs_enabled, api.rebase_error,
            api.discussions_must_be_resolved, api.bot_may_merge, api.hidden (404), api.approvals_required
            api.request_changes(mr, by), which blocks with api.changes_block
            api.status_checks = ["audit"], api.status_checks_must_pass;  api.answer_check(mr, name, status)
            api.merge_trains;  api.train (pipelines by merge request);  api.finish_train(mr, "success")
    Faults  fault = gitlab.fail(429, "GET .*/merge_requests$", times=1, retry_after=2);  times=None: until
            fault.clear();  gitlab.lose_reply("PUT .*/merge$");  gitlab.token = "other" expires the token
            gitlab.before("PUT .*/merge$", action) acts once, just before such a request is served
    Seen    gitlab.requests (.method, .path, .params, .status, .at);  gitlab.calls(pattern)
            gitlab.violations (unknown routes and parameters);  gitlab.quick_actions;  gitlab.mentions

Patterns are searched in "METHOD /path", without /api/v4 or the query.
As on GitLab, pushes and edits move `updated_at`. A note, an approval's too, moves it only if it is over a
minute old (add to `gitlab.clock.skew` to age it). A pipeline's result or a new conflict never does.
A listed merge request is cached until its `updated_at` or its `merge_status` changes.
Unlike GitLab, it checks for conflicts at once: force "checking" to test the wait.
"""

from tests.standins.gitlab.records import BOT
from tests.standins.gitlab.server import FakeGitLab

__all__ = ["BOT", "FakeGitLab"]
