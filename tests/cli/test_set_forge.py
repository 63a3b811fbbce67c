"""`init` and `add vigne` take the forge from the git remote."""

import shlex

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.config_files.repository import read
from tests.config.folders import git, repository


def clone(folder, remote):
    git(repository(folder), "remote", "add", "origin", remote)


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://github.com/acme/api.js.git/", ("github", "github.com", "acme/api.js")),
        ("git@GitHub.com:acme/api.git", ("github", "github.com", "acme/api")),
        ("git@github.com-work:/acme/api", ("github", "github.com", "acme/api")),
        ("ssh://git@ssh.github.com:443/acme/api.git", ("github", "github.com", "acme/api")),
        ("https://x:p@ss/w@github.example.com/acme/api", ("github", "github.example.com", "acme/api")),
        ("acme@acme.ghe.com:acme/api.git", ("github", "acme.ghe.com", "acme/api")),
        ("ssh://git@gitlab.example.com:2222/a/b/c.git", ("gitlab", "gitlab.example.com", "a/b/c")),
        ("https://gitlab.example.com:8443/a/b/c", ("gitlab", "gitlab.example.com:8443", "a/b/c")),
        ("git@codeberg.org:acme/api.git", ("gitea", "codeberg.org", "acme/api")),
        ("http://gitea:3000/code/acme/api.git", ("gitea", "http://gitea:3000/code", "acme/api")),
        ("https://git.example.com/github/api", ("", "git.example.com", "github/api")),
        ("https://notgithub.com/acme/api", ("", "notgithub.com", "acme/api")),
        ("github-work:acme/api", ("", "github-work", "acme/api")),
        *((other, None) for other in ("", "/srv/a/b.git", "../a/b", "file:///srv/a/b", "C:/src/api")),
    ],
)
def test_what_a_remote_names(remote, expected):
    assert read(remote) == expected


def test_init_uses_the_forge_keeps_no_password_and_says_which_token_is_missing(aoc, tmp_path):
    clone(tmp_path / "api", "https://me:hush@forgejo.example.com:8443/acme/api.git")
    said = aoc("init", "api")
    config = load(Vignoble(tmp_path))
    api = config.vignes["api"]
    assert (config.gitea_host, api.scm, api.repo) == ("forgejo.example.com:8443", "gitea", "acme/api")
    assert "PINARD_GITEA_TOKEN=" in said
    assert "hush" not in said + (tmp_path / "vignes.yaml").read_text()


def test_a_host_that_does_not_tell_stays_local_until_the_commands_shown_are_run(aoc, tmp_path):
    clone(tmp_path / "api", "https://me:hush@git.example.com/acme/api.git")
    said = aoc("init", "api")
    assert "hush" not in said
    assert load(Vignoble(tmp_path)).vignes["api"].scm == "local"
    for line in said.splitlines():
        if line.startswith("  pinard config"):
            aoc(*shlex.split(line)[1:])

    # Now the file tells what that host is.
    clone(tmp_path / "web", "git@git.example.com:acme/web.git")
    aoc("add", "vigne", "web", "--path", "web")
    config = load(Vignoble(tmp_path))
    assert config.gitea_host == "git.example.com"
    assert [(v.scm, v.repo) for v in config.vignes.values()] == [("gitea", "acme/api"), ("gitea", "acme/web")]


def test_adding_a_vigne_never_moves_the_others_to_another_host(aoc, tmp_path):
    (tmp_path / ".env").write_text("PINARD_GITHUB_TOKEN=set\n")
    clone(tmp_path / "api", "git@github.com:acme/api.git")
    assert "TOKEN" not in aoc("init", "api")
    clone(tmp_path / "web", "git@github.example.com:acme/web.git")
    assert "one github_host" in aoc("add", "vigne", "web", "--path", "web")
    clone(tmp_path / "docs", "git@codeberg.org:acme/docs.git")
    assert "PINARD_GITEA_TOKEN" in aoc("add", "vigne", "docs", "--path", "docs")
    aoc("add", "vigne", "alone", "--path", "api", "--scm", "local")
    config = load(Vignoble(tmp_path))
    assert (config.github_host, config.gitea_host) == ("", "codeberg.org")
    assert [vigne.scm for vigne in config.vignes.values()] == ["github", "local", "gitea", "local"]
