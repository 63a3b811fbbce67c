import pytest

from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load, load_with_warnings
from pinard_core.model.errors import ConfigError
from tests.config.folders import git, repository
from tests.support.paths import CHECKOUT

API = "vignes:\n  api:\n    path: api\n"


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    repository(tmp_path / "api")

    def write_and_load(text):
        (tmp_path / "vignes.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_with_warnings(Vignoble(tmp_path))

    return write_and_load


def test_a_vigne_inherits_what_it_does_not_set(loaded, tmp_path):
    (tmp_path / "rules.md").write_bytes(b"\xef\xbb\xbfTop\r\nfile\r\n")
    (tmp_path / "api/rules.md").write_text("Own file")
    config, _ = loaded(
        "permissions: ask\nauto_merge: true\nallow: [ls]\nagent_rules: Top\nagent_rules_file: rules.md\n"
        f"{API}    auto_merge: false\n    allow: [make]\n"
        "    agent_rules: Own\n    agent_rules_file: rules.md\n"
        "  web: {path: ~/web, permissions: auto-edit, repo: acme/web}\n"
    )
    api, web = config.vignes.values()
    assert (api.permissions, api.auto_merge, api.allow, api.scm) == ("ask", False, ("ls", "make"), "local")
    assert (web.permissions, web.auto_merge, web.allow, web.scm) == ("auto-edit", True, ("ls",), "gitlab")
    assert (api.path, web.path) == (tmp_path / "api", tmp_path / "home/web")
    assert api.agent_rules == "Top\n\nTop\nfile\n\nOwn\n\nOwn file"
    assert Config.model_validate_json(config.encode()).model_dump() == config.model_dump()


CLEAN = f"""{API}    tests: {{command: pytest -q}}
    allow: [npm run lint]
agents:
  house: {{command: [house, --name, a b], env: {{FAST: "yes", LEVEL: "1.10", NONE: ""}}}}
people:
  "no": {{role: admin, discord: "080351110224678912"}}
"""
TYPED = f"""{API}    tests: pytest -q
    allow: npm run lint
    deny:
    <<: {{symlinks: ~, allow: overridden}}
max_workers:
chat:
  slack:
agents:
  house: {{command: house --name 'a b', env: {{FAST: yes, LEVEL: 1.10, NONE: }}}}
people:
  no: {{role: admin, discord: 080351110224678912}}
"""


@pytest.mark.parametrize(
    "saved", [TYPED, "\ufeff" + CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.encode("utf-16"), "---\n" + CLEAN]
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(loaded, saved):
    config, warnings = loaded(saved)
    assert config.model_dump() == loaded(CLEAN).config.model_dump()
    assert config.people["no"].discord == "080351110224678912"
    assert not warnings


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))

MISTAKES = {
    "key": (API + "    permisions: ask\n", "line 4: vignes.api.permisions: ", "mean 'permissions'"),
    "indentation": (API + "tests: make\n", "line 4: tests: ", "belongs under vignes.NAME"),
    "role": (API + "people:\n  a: {role: aprover}\n", "line 5: people.a.role: ", "mean 'approver'"),
    "mode": (API + "permissions: yolo\n", "line 4", "one of ask, auto-edit, auto"),
    "runtime": (API + "    runtime: tmx\n", "vignes.api.runtime", "mean 'tmux'"),
    "scm": (API + "    scm: githb\n", "vignes.api.scm", "mean 'github'"),
    "scm with no repo": (API + "    scm: github\n", "needs `repo"),
    "agent": (API + "agent: claude\n", "line 4: agent: ", "mean 'claude-code'"),
    "agent with no command": (API + "agents:\n  house:\n", "line 5", "needs a `command`"),
    "open quote": (API + "agents:\n  house:\n    command: a 'b\n", "line 6", "No closing quotation"),
    "number": (API + "max_workers: many\n", "whole number", "'many'"),
    "range": (API + "max_workers: 0\n", "max_workers", "equal to 1"),
    "no path": ("vignes:\n  api:\n", "line 2: vignes.api.path", "required"),
    "empty path": ("vignes:\n  api:\n    path:\n", "line 3", "empty"),
    "empty file": ("", "vignes: This key is required"),
    "not a map": ("- api\n", "line 1", "found a list"),
    "colon": (API + "    post_create:\n      - echo a: b\n", "line 5", "post_create[0]", "quotes"),
    "duplicate": (API + "  api:\n    path: b\n", "line 4: vignes.api: ", "already on line 2"),
    "tab": ("vignes:\n\tapi: {path: api}\n", "line 2", "tab"),
    "copied spaces": ("vignes:\n\xa0\xa0api: {path: api}\n", "line 2", "non-breaking"),
    "copied space after a key": ("agent:\xa0house\n" + API, "line 1", "non-breaking"),
    "code fence": (f"```yaml\n{API}```\n", "line 1", "code fence"),
    "syntax": (API + "    allow: [a\n", "line 5", "from line 4"),
    "unfinished": ("vignes: {", "line 1", "not valid YAML"),
    "tag": (API + "    tests: !make\n", "line 4", "quotes"),
    "encoding": (API.encode() + b"agent_rules: caf\xe9\n", "UTF-8"),
    "null byte": ('vignes: {api: {path: "a\\0"}}', "vignes.api.path", "null character"),
    "size": (API + "#" * 2**20, "1 MB"),
    "alias bomb": (BOMB, "aliases"),
    "alias loop": ("vignes: &v {api: *v}", "contains itself"),
    "name": ("vignes:\n  my.api: {path: api}\n", "line 2", "cannot name a vigne"),
    "symlink": (API + "    symlinks: [.venv, a/../../b]\n", "symlinks[1]", "not inside the workspace"),
    "absolute symlink": (API + "    symlinks: /etc\n", "not inside the workspace"),
    "branch": (API + "    default_branch: --force\n", "not a branch"),
    "rules": (API + "    agent_rules_file: gone.md\n", "line 4", "api/gone.md"),
    "pattern": (API + "deny: ['Bash(rm:*)', read:~/.ssh/*]\n", "deny[0]", "deny[1]", "not a pattern"),
    "handle": (API + "people: {a: {role: admin, slack: '@a'}}\n", "not a Slack id"),
    "curly quotes": (API + "    tests: “make test”\n", "curly quotes"),
    "shared account": (
        API + "people:\n  a: {role: admin, slack: U1}\n  b: {role: viewer, slack: U1}\n",
        "line 6: people.b.slack: a has this account",
    ),
}


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_named(loaded, case, tmp_path):
    text, *expected = MISTAKES[case]
    with pytest.raises(ConfigError) as error:
        loaded(text)
    message = str(error.value)
    assert message.startswith(str(tmp_path / "vignes.yaml"))
    for words in expected:
        assert words in message.replace(str(tmp_path), "")


def test_all_mistakes_come_at_once_in_order_and_once_each(loaded):
    with pytest.raises(ConfigError) as error:
        loaded(
            "runtime: tmx\nmax_workers: x\nvignes:\n  api:\n    pth: api\n    symlinks: ..\nruntime: tmux\n"
        )
    keys = [line.split(": ")[1] for line in str(error.value).splitlines()]
    assert keys == ["max_workers", "vignes.api.pth", "vignes.api.symlinks", "runtime"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (API + "models: {worker: {tier: opus}}\n", "line 4: models: This key of the Go tool"),
        (API + "    tests: {strategy: k3d}\n", "tests.strategy: This key of the Go tool"),
        (API + "    runtime: singularity\n", "no container"),
        (API + "    model: {tier: opus}\n", "To choose a model, write `model: NAME`."),
        (API + "    default_branch: mian\n", "mean 'main'"),
        (API + "chat:\n  slack:\n    channel: #general\n", "#general as a comment"),
        ("vignes: {api: {path: gone}}", "Clone the repository there"),
        ("vignes: {api: {path: .}}", "git init"),
        ("vignes:\n", "There are none"),
    ],
)
def test_what_can_be_lived_with_is_a_warning(loaded, text, expected):
    (warning,) = loaded(text).warnings
    assert expected in warning


def test_a_folder_inside_a_repository_is_not_that_repository(loaded, tmp_path):
    (tmp_path / "api/src").mkdir()
    assert "not the top folder" in loaded("vignes: {api: {path: api/src}}").warnings[0]


async def test_the_default_branch_is_the_repositorys_and_not_what_is_checked_out(loaded, tmp_path):
    git(repository(tmp_path / "old", "master"), "switch", "-c", "feature")
    git(tmp_path, "clone", repository(tmp_path / "origin", "develop"), "clone")
    git(tmp_path / "clone", "switch", "-c", "main")
    config, _ = loaded("vignes: {old: {path: old}, clone: {path: clone}, other: {path: origin}}")
    assert [vigne.default_branch for vigne in config.vignes.values()] == ["master", "develop", "develop"]


def test_an_agents_program_is_found_from_the_vignoble(loaded, tmp_path):
    config, _ = loaded(API + "agents: {a: {command: bin/a x/y}, b: {command: ~/b}, c: {command: c}}")
    commands = [agent.command for agent in config.agents.values()]
    assert commands == [(f"{tmp_path}/bin/a", "x/y"), (f"{tmp_path}/home/b",), ("c",)]


def test_the_example_loads(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    config = load(Vignoble(CHECKOUT / "manifests/vignobles/team"))
    assert config.vignes["api"].agent_rules.startswith("Keep each change small")
    assert config.directory().people["lead"].accounts == {"slack": "U012AB3CD"}
