"""In this process, as these verbs only read and write files."""

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from tests.config.folders import repository

FILE = "# Ours.\nvignes:\n  api:\n    path: api  # here\n\nagents:\n  a: {command: a, env: {K: hush}}\n"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "vignes.yaml").write_text(FILE)
    return tmp_path / "vignes.yaml"


def test_a_vignoble_is_set_up_with_the_go_tools_verbs(aoc, tmp_path, monkeypatch):
    repository(tmp_path / "api")
    aoc("init", "team", "--gitlab-host", "git.example.com", "--gitlab-group", "acme")
    monkeypatch.chdir(root := tmp_path / "vignoble-team")
    aoc("add", "vigne", "api", "--path", "../api", "--repo", "acme/api", "--auto-merge")
    assert "There is no folder" in aoc("add", "vigne", "web", "--path", "~/web")
    assert "already" in aoc("add", "vigne", "api", "--path", "elsewhere", code=1)
    config = load(Vignoble(root))
    api, web = config.vignes.values()
    assert (config.gitlab_host, api.repo, api.auto_merge) == ("git.example.com", "acme/api", True)
    assert (api.path, web.path, web.auto_merge) == (tmp_path / "api", tmp_path / "web", False)
    assert "already exists" in aoc("init", "team", code=1)
    assert "this one is there" in aoc("init", "other", "--path", str(tmp_path / "there"))


@pytest.mark.parametrize("value", ["true", "007", "1.10", "null", "a: b # c", "[ -f a ] && b", "-q", "é\nb"])
def test_what_is_set_is_read_back(aoc, file, value):
    aoc("config", "set", "vignes.api.tests.command", value)
    assert aoc("config", "get", "vignes.api.tests.command") == f"{value}\n"
    assert set(FILE.splitlines()) < set(file.read_text().splitlines())


def test_get_gives_defaults_and_lists_and_no_secret(aoc, file):
    aoc("config", "set", "allow", "[ls, make *]")
    assert aoc("config", "get", "vignes.api.allow") == "- ls\n- make *\n"
    assert aoc("config", "get", "vignes.api.auto_merge") == "false\n"
    assert aoc("config", "get", "agents.a.env.K") == "[redacted]\n"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("config set max_workers many", "a whole number"),
        ("config set vignes.api.auto_merg true", "mean 'auto_merge'"),
        ("config set vignes.api.path.x 1", "holds a value"),
        ("config set vignes..path x", "is not a key"),
        ("config get vignes.apo.path", "mean 'api'"),
        ("add vigne a.b --path api", "cannot name a vigne"),
        ("spawn --project api --prompt x --process swe", "--process is a flag of the Go tool"),
        ("spawn --force --project api --prompt x", "--force is a flag of the Go tool"),
        ("init x --local", "--local is a flag of the Go tool"),
        ("spawn api", "The task is missing. An issue is '#12', in quotes"),
        ("spawn --project api --prompt fix it", "given twice"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(aoc, file, words, expected):
    assert expected in aoc(*words.split(), code=2)
    assert file.read_text() == FILE


def test_set_does_not_reach_other_vignes_through_an_alias(aoc, file):
    file.write_text("vignes:\n  api: &all {path: api, tests: {command: a}}\n  web:\n    <<: *all\n")
    assert "alias" in aoc("config", "set", "vignes.web.tests.command", "b", code=2)
    aoc("config", "set", "vignes.web.path", "web")
    assert [aoc("config", "get", f"vignes.{name}.path") for name in ("api", "web")] == ["api\n", "web\n"]


def test_check_reads_the_other_files_too(aoc, file):
    file.with_name("schedules.yaml").write_text("schedules: [{name: a, project: api, cron: 61 * * * *}]")
    assert "schedules.yaml, line 1" in aoc("check", code=2)


def test_setting_a_key_warns_of_that_key_and_no_other(aoc, file):
    repository(file.parent / "api")
    assert "no effect" in aoc("config", "set", "vignes.api.runtime", "local")
    assert "models: This key of the Go tool" in aoc("config", "set", "models.worker.tier", "opus")
    assert "Warning" not in aoc("config", "set", "agent", "a")


def test_check_refuses_a_sandbox_path_that_a_spawn_would(aoc, tmp_path):
    def check(keys, code=0):
        (tmp_path / "vignes.yaml").write_text(f"vignes: {{api: {{path: api, {keys}}}}}")
        return aoc("check", code=code)

    refusal = f"`sandbox_read` has {tmp_path / '.ssh'}, which would open"
    assert refusal in check("sandbox: true, sandbox_read: ~/.ssh", code=2)
    assert refusal in check("sandbox: true, sandbox_read: ~/.ssh, repo: acme/api, runs_on: far")
    assert "would open" not in check("sandbox: true, sandbox_read: ~/.rustup")
    assert "would open" not in check("sandbox: false, sandbox_read: ~/.ssh")
