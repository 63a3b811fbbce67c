"""`pinard init --from agent-orchestrator.yaml`."""

import re
from pathlib import Path

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from tests.config.folders import git, repository

SAMPLE = Path(__file__).with_name("agent-orchestrator.yaml").read_text()


@pytest.fixture
def convert(aoc, tmp_path):
    def run(text, code=0, encoding="utf-8"):
        (tmp_path / "agent-orchestrator.yaml").write_text(text, encoding)
        return aoc("init", "--from", "agent-orchestrator.yaml", "--vignoble", "new", code=code)

    return run


@pytest.fixture
def new(tmp_path):
    return Vignoble(tmp_path / "new")


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16")])
def test_what_has_a_counterpart_is_carried_and_all_else_is_named(convert, new, tmp_path, newline, encoding):
    said = convert(SAMPLE.replace("\n", newline), encoding=encoding)
    config = load(new)
    api, shop = config.vignes["api"], config.vignes["shop-web"]
    assert (api.path, api.scm, api.repo) == (tmp_path / "api", "github", "acme/api")
    assert (api.agent, api.model, api.runtime, api.permissions) == ("codex", "gpt-5", "process", "auto")
    assert (api.symlinks, api.post_create) == ((".venv",), ("make setup",))
    assert api.agent_rules == 'Keep commits small.\nSay "café" with its accent.'
    assert (shop.scm, config.gitlab_host, shop.permissions) == ("gitlab", "gitlab.example.com", None)

    failed, review = api.reactions.pipeline_failed, shop.reactions.review_comment
    assert (failed.retries, failed.message, config.stuck_seconds) == (3, "Mend the build.", 7200)
    assert (review.action, review.escalate_seconds, review.priority) == ("notify", 2700, "urgent")
    assert (api.auto_merge, shop.auto_merge, api.reactions.needs_approval.action) == (True, False, "notify")

    routes = {name: one.priorities for name, one in config.notifiers.items()}
    assert routes == {
        "team": ("urgent", "action"),
        "discord": ("urgent",),
        "desktop": ("urgent", "warning", "info"),
    }
    assert config.notifiers["discord"].url_env == "ALERTS_WEBHOOK"
    assert Vignoble(new.root).env[config.notifiers["team"].url_env] == "https://chat.example.invalid/hush-two"
    assert new.env_file.stat().st_mode & 0o077 == 0
    assert "hush" not in said + new.config_file.read_text()

    assert re.findall(r"^  (\S+) \(line (\d+)\)", said, re.MULTILINE) == [
        ("port", "1"),
        ("projects.api.sessionPrefix", "11"),
        ("projects.api.runtime", "12"),
        ("projects.api.env", "13"),
        ("projects.shop.web", "31"),
        ("projects.shop.web.tracker.teamId", "39"),
        ("notifiers.team.channel", "44"),
        ("notifiers.composio", "48"),
        ("reactions.all-complete", "63"),
    ]


def test_a_repositorys_own_file_takes_the_rest_from_its_remote(aoc, new, tmp_path):
    git(repository(tmp_path / "api"), "remote", "add", "origin", "git@github.example.com:acme/api.git")
    (tmp_path / "api/agent-orchestrator.yaml").write_text(
        "agent: aider\ntracker: {plugin: linear, teamId: ENG}"
    )
    assert "Not carried" not in aoc("init", "--from", "api/agent-orchestrator.yaml", "--vignoble", "new")
    config = load(new)
    api = config.vignes["api"]
    assert (config.github_host, api.repo, api.agent) == ("github.example.com", "acme/api", "aider")
    assert (api.path, api.tracker, api.tracker_project) == (tmp_path / "api", "linear", "ENG")


def test_a_composio_notifier_is_carried_over_if_it_says_where_to_send(convert, new):
    keys = "composioApiKey: hush-three\n    defaultApp: gmail\n    emailTo: team@example.com"
    convert(SAMPLE.replace("composioApiKey: hush-three", keys))
    sent = load(new).notifiers["composio"]
    assert (sent.app, sent.to) == ("gmail", "team@example.com")
    assert Vignoble(new.root).env[sent.key_env] == "hush-three"


def test_a_secret_that_is_already_there_is_kept(convert, new):
    new.root.mkdir()
    new.env_file.write_text("TEAM_WEBHOOK_URL=mine\n")
    assert "TEAM_WEBHOOK_URL already has another value" in convert(SAMPLE)
    assert new.env_file.read_text() == "TEAM_WEBHOOK_URL=mine\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no `projects`"),
        ("- api", "line 1: Expected `key: value` lines"),
        ("projects:\n\tapi: {}", "line 2: This line has a tab"),
        ("projects:\n  api: {repo: a/b}", "line 2: projects.api.path: This key is required"),
        ("projects:\n  a.b: {path: a}\n  a-b: {path: b}", "would both be named a-b"),
        ("projects:\n  api: {path: a, symlinks: [../up]}", "'../up' is not inside the workspace"),
        (SAMPLE.replace("retries: 4", "retries: many"), "ci-failed.retries: Expected a whole number"),
    ],
)
def test_a_file_that_cannot_be_converted_writes_nothing(convert, new, text, cause):
    assert cause in convert(text, code=2)
    assert not new.root.exists()


def test_a_repositorys_file_with_only_agent_config_is_converted(convert, new):
    convert("agentConfig:\n  permissions: auto-edit\n  model: opus\n")
    [vigne] = load(new).vignes.values()
    assert (vigne.model, vigne.permissions) == ("opus", "auto-edit")
