"""A strict stand-in for an Enterprise server's REST API, GraphQL and git over HTTP, on real repositories.

    async with FakeGitHub(folder, tls=False) as github:     # .url, .token, .env
        api = github.project                                # acme/api; see project.py for what people can do

    Rules   api.protect("classic" or "ruleset", checks=["test"], …);  api.bot_is_admin;  api.finish_queue()
    Access  github.use_app();  github.denied = ["check-runs"] for a fine-grained token
    Faults  github.fail(403, "GET .*/pulls$", message="…", headers={…});  github.before(pattern, action)
            github.quota = 0 spends the primary limit for `github.reset_seconds`
    Seen    github.requests (.method, .path, .params, .status);  github.calls(pattern)
            github.violations (unknown routes, parameters and fields);  github.mentions

As on GitHub: dates are in whole seconds; a 304 costs no quota; checks, a resolved thread and a push to the
target move no `updated_at`; `mergeable` is null at the first look after a push; logs are on another server.
Answers hold only the fields that Pinard reads, and those that a client could mistake for them.
"""

from tests.standins.github.server import FakeGitHub
from tests.standins.gitlab import BOT

__all__ = ["BOT", "FakeGitHub"]
