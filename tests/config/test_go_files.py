import os
import shlex

import pytest

from pinard_core.bus.auth.access import Access
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load_with_warnings
from pinard_core.model.errors import ConfigError
from pinard_core.model.text import Redactor, secrets_in
from pinard_core.sandbox.environment import agent_environment, git_environment
from tests.config.folders import repository

VIGNES = "vignes:\n  api: {path: api, repo: acme/api, pass_env: ['*']}\n"
CREDENTIALS = """\
gitlab:
  host: git.example.com
  token_env: BOT_PAT
  owner_token_env: MY_PAT
  ssh_key: ~/my keys/bot
  git_name: Release Bot
  git_email: bot@example.com
nats:
  url: wss://bus.example.com
  user: team
  password_env: BUS_PW
owner: first.last
webterm:
  link_secret: inline-secret
"""
SECRETS = {"BOT_PAT": "the-bots-own", "MY_PAT": "the-owners-own", "BUS_PW": "p@ss/word,:%"}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The Go tool's folder, with its credentials and its env file."""
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path), "PATH": os.environ["PATH"]})
    (folder := tmp_path / ".config/pinard").mkdir(parents=True)
    (folder / "credentials.yaml").write_text(CREDENTIALS)
    (folder / "env").write_text("".join(f"export {name}='{value}'\n" for name, value in SECRETS.items()))
    (tmp_path / "vignes.yaml").write_text(VIGNES)
    repository(tmp_path / "api")
    return folder


def test_credentials_become_our_own_variables_and_settings(home, tmp_path):
    env = Vignoble(tmp_path).env
    access = Access(url=env["PINARD_NATS_URL"])
    assert (access.where, access.login) == (
        "wss://bus.example.com",
        {"user": "team", "password": "p@ss/word,:%"},
    )
    assert env["PINARD_GITLAB_TOKEN"] == "the-bots-own"
    git = git_environment(env)
    assert (git["GIT_AUTHOR_NAME"], git["GIT_COMMITTER_EMAIL"]) == ("Release Bot", "bot@example.com")
    assert shlex.split(git["GIT_SSH_COMMAND"])[:3] == ["ssh", "-i", "~/my keys/bot"]
    config, warnings = load_with_warnings(Vignoble(tmp_path))
    assert config.gitlab_host == "git.example.com"
    assert [(person.role, person.gitlab) for person in config.people.values()] == [("operator", "first.last")]
    assert [warning.split(": ")[1] for warning in warnings] == ["gitlab.owner_token_env", "webterm"]


def test_the_secrets_that_they_name_reach_no_agent_and_are_redacted(home, tmp_path):
    os.environ["OTHER"] = "passed on"
    vignoble = Vignoble(tmp_path)
    vigne = load_with_warnings(vignoble).config.vignes["api"]
    given = agent_environment(vignoble.env, AgentProfile(name="any", command=("any",)), vigne)
    redact = Redactor(secrets_in(vignoble.env))
    assert given["OTHER"] == "passed on"
    for secret in [*SECRETS.values(), "inline-secret", "p%40ss%2Fword%2C%3A%25"]:
        assert secret not in str(given)
        assert redact(secret) == "[redacted]"


def test_our_own_settings_win_and_another_bus_gets_none_of_theirs(home, tmp_path):
    (home / "credentials.yaml").write_text(CREDENTIALS.replace("nats:", "nats:\n  credentials: a.creds"))
    assert Vignoble(tmp_path).env["PINARD_NATS_CREDS"] == "a.creds"
    (tmp_path / ".env").write_text("PINARD_NATS_URL=\nPINARD_GITLAB_TOKEN=ours\n")
    people = "people: {lead: {role: viewer, gitlab: First.Last}}\n"
    (tmp_path / "vignes.yaml").write_text(f"{VIGNES}{people}gitlab_host: ours.example.com\n")
    env, config = Vignoble(tmp_path).env, load_with_warnings(Vignoble(tmp_path)).config
    assert (env["PINARD_NATS_URL"], env["PINARD_GITLAB_TOKEN"], env.get("PINARD_NATS_CREDS")) == (
        "",
        "ours",
        None,
    )
    assert (config.gitlab_host, list(config.people)) == ("ours.example.com", ["lead"])


def test_dev_null_turns_the_whole_folder_off(home, tmp_path):
    os.environ["PINARD_CREDENTIALS"] = os.devnull
    assert Vignoble(tmp_path).env.keys() - os.environ.keys() <= {"PINARD_AGENT_MARK"}


@pytest.mark.parametrize(("user", "trusted"), [("lead", ["lead"]), ("pinard", [])])
def test_with_no_owner_the_nats_user_is_trusted_unless_it_is_the_bot(home, tmp_path, user, trusted):
    (named := tmp_path / "other.yaml").write_text(f"nats: {{user: {user}}}\n")
    os.environ["PINARD_CREDENTIALS"] = str(named)
    config, (warning,) = load_with_warnings(Vignoble(tmp_path))
    assert list(config.people) == trusted
    assert "trusted" in warning


def test_certificates_are_gathered_into_one_file(home, tmp_path):
    blocks = [f"-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----" for body in ("QQ==", "Qg==")]
    (home / "certs").mkdir()
    for name, text in {"a.crt": blocks[0], "b.pem": f"Société\n{blocks[1]}", "README": "Ours."}.items():
        (home / "certs" / name).write_text(text)
    env = Vignoble(tmp_path).env
    assert env["PINARD_GITLAB_CA"] == env["PINARD_NATS_CA"]
    assert (tmp_path / env["PINARD_NATS_CA"]).read_text() == f"{blocks[0]}\n{blocks[1]}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("gitlab: {token_env: glpat-hush}", "gitlab.token_env: This must be a variable's name"),
        ("gitlab: {tokn_env: A}", "Did you mean 'token_env'"),
        ("owner: '@lead'", "with no @"),
    ],
)
def test_a_mistake_in_the_credentials_is_named(home, tmp_path, text, expected):
    (home / "credentials.yaml").write_text(text)
    with pytest.raises(ConfigError, match=expected) as error:
        load_with_warnings(Vignoble(tmp_path))
    assert "credentials.yaml, line 1" in str(error.value)
    assert "hush" not in str(error.value)


def test_their_vignoble_is_found_and_loads_with_its_notes(home, tmp_path):
    (tmp_path / "vignes.yaml").write_text(
        "pressoir: {provider: github}\nvignes:\n  web: {path: api, repo: acme/web}\n"
        "  api: {path: api, repo: acme/api, monitor_post_merge: false, pressoir: {provider: gitlab}}\n"
    )
    (tmp_path / "vignes/api").mkdir(parents=True)
    (tmp_path / "vignes/api/VIGNE.md").write_text("Use tabs.\n")
    os.environ["AOC_CONFIG"] = str(tmp_path / "vignes.yaml")
    web, api = load_with_warnings(Vignoble.find()).config.vignes.values()
    assert (api.scm, api.agent_rules, api.monitor_post_merge) == ("gitlab", "Use tabs.", False)
    assert (web.scm, web.agent_rules, web.monitor_post_merge) == ("github", "", True)


def with_forges(folder, top, own="{}"):
    vignes = f"vignes:\n  web: {{path: api, repo: acme/web, pressoir: {own}}}\n"
    (folder / "vignes.yaml").write_text(f"pressoir: {top}\n{vignes}")
    return load_with_warnings(Vignoble(folder))


@pytest.mark.parametrize(
    "blocks",
    [
        ("{provider: github, host: ghe.test, org: acme}",),
        ("{}", "{provider: GitHub, host: ghe.test, org: a}"),
    ],
)
def test_the_host_of_github_enterprise_is_kept(home, tmp_path, blocks):
    config, warnings = with_forges(tmp_path, *blocks)
    assert (config.github_host, config.vignes["web"].scm) == ("ghe.test", "github")
    assert [("pressoir.org" in text) for text in warnings if "pressoir" in text] == [True]


def test_two_servers_of_one_forge_are_refused_by_line(home, tmp_path):
    with pytest.raises(ConfigError, match=r"line 3.*one github_host.*names one\.test"):
        with_forges(tmp_path, "{provider: github, host: one.test}", "{provider: github, host: two.test}")
