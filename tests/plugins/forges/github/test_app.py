"""Pinard as a GitHub App: its key, its installation, and tokens that expire."""

import os
import time
from datetime import timedelta
from types import SimpleNamespace

import pytest

from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError
from pinard_core.plugins.forges.github import app as app_module
from pinard_core.plugins.protocols.scm import expires, fresh_git_env
from tests.plugins.forges.support import complaint
from tests.support.github import propose


@pytest.fixture
def app(github):
    github.use_app()
    return github.app


async def test_a_token_serves_the_api_and_git_and_is_replaced_before_it_expires(
    github, app, github_plugin, monkeypatch, tmp_path
):
    scm, pull = github_plugin(PINARD_GITHUB_TOKEN="ghp_ignored"), propose(github.project)
    clock = SimpleNamespace(time=lambda: time.time() + github.clock.skew.total_seconds())
    monkeypatch.setattr(app_module, "time", clock)
    url, git = await scm.push_url(), Git(tmp_path, {"PATH": os.environ["PATH"], "HOME": str(tmp_path)})
    for minutes, tokens in ((0, 1), (29, 1), (2, 2), (600, 3)):
        github.clock.skew += timedelta(minutes=minutes)
        assert pull.sha in await git.with_env(**await fresh_git_env(scm, url))("ls-remote", url)
        await scm.reply(1, "conversation", "Done.", "key")
        assert len(app.tokens) == tokens
    assert 401 not in [request.status for request in github.requests]
    assert [(c.author, c.ours) for c in (await scm.snapshot(1)).comments] == [("pinard-acme[bot]", True)]
    assert not expires(scm, "git@example.invalid:acme/api.git") and not scm.git_env("https://other.invalid/a")

    github.clock.skew += timedelta(minutes=40)
    github.fail(502, "installation")
    assert pull.sha in await git.with_env(**await fresh_git_env(scm, url))("ls-remote", url)


async def test_a_wrong_clock_a_revoked_token_and_a_new_installation_mend_themselves(
    github, app, github_plugin
):
    scm = github_plugin()
    propose(github.project)
    github.clock.skew -= timedelta(hours=3)
    await scm.snapshot(1)
    app.tokens.clear()
    app.installation += 1
    assert (await scm.snapshot(1)).state == "open"


@pytest.mark.parametrize("line_break", ["\r\n", "\\n", " "])
async def test_the_key_is_read_however_its_lines_were_saved(app, github_plugin, line_break):
    scm = github_plugin(PINARD_GITHUB_APP_KEY=app.pem.replace("\n", line_break))
    assert "to @pinard-acme[bot]. To hand it an issue, add the label pinard-acme." in await scm.examine()


async def test_each_mistake_is_named_and_the_key_is_never_quoted(app, github_plugin):
    async def said(**env):
        words = await complaint(github_plugin(**env).examine(), ConfigError)
        assert app.pem.splitlines()[1] not in words
        return words

    for key in ("", "~/Downloads/app.pem", app.pem[:200] + app.pem[400:]):
        assert "whole text of the App's .pem file" in await said(PINARD_GITHUB_APP_KEY=key)
    assert "Set PINARD_GITHUB_APP_ID" in await said(PINARD_GITHUB_APP_ID="")
    assert "refuses Pinard's App" in await said(PINARD_GITHUB_APP_ID="1")
    app.permissions |= {"contents": "read"}
    assert "lacks these permissions: contents (write)." in await said()
    app.installed = False
    assert "pinard-acme/installations/new" in await said()


async def test_the_apps_label_hands_it_an_issue_in_the_name_of_whoever_added_it(github, app, github_plugin):
    api, tracker = github.project, github_plugin("tracker")
    issue = api.open_issue("stranger", "Fix it", assignee=None)
    assert await tracker.assigned() == []
    api.label(issue, "lead", app.slug)
    api.label(issue, "stranger", "bug")
    await tracker.create("Another", "", [], await tracker.account())
    assert [one.number for one in await tracker.assigned()] == [1, 2]
    assert (await tracker.history(1)).assigner == "lead"
