from pathlib import Path

import pytest

from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError
from pinard_core.sandbox import command, needs
from pinard_core.sandbox.bubblewrap import Mount, needed
from pinard_core.sandbox.description import Sandbox


def test_a_secret_in_a_shown_folder_is_covered_and_a_workspace_in_that_is_not():
    opt, root = Mount("read", Path("/opt")), Mount("hide", Path("/opt/team"))
    workspace = Mount("write", Path("/opt/team/workspaces/one"))
    idle = [Mount("hide", Path("/srv")), Mount("read", Path("/opt/bin")), Mount("link", Path("/opt/l"), "x")]
    assert needed([workspace, root, *idle, opt]) == [opt, root, workspace]


def test_hiding_wins_at_one_path():
    mounts = [Mount("hide", Path("/team")), Mount("read", Path("/team"))]
    assert needed(mounts) == mounts[::-1]


@pytest.mark.parametrize(
    "given",
    [
        {"sandbox_read": "~"},
        {"sandbox_read": "~/.ssh/known_hosts"},
        {"sandbox_read": "alias"},
        {"sandbox_write": "."},
        {"sandbox_write": "workspaces/other"},
        {"sandbox_write": "api/.git/objects"},
        {"symlinks": ".env"},
    ],
)
def test_a_path_that_would_open_a_secret_is_refused(tmp_path, monkeypatch, given):
    monkeypatch.setattr(command, "find", lambda env: Path("/usr/bin/bwrap"))
    root = tmp_path / "team"
    (root / "api").mkdir(parents=True)
    (root / "alias").symlink_to(".state")
    (root / "api/.env").symlink_to("../.env")
    env, vigne = {"HOME": str(tmp_path / "home")}, Vigne(path=root / "api", **given)
    with pytest.raises(ConfigError, match=f"`{min(given)}` has .* would open"):
        needs.for_workspace(root, env, vigne, root / "workspaces/one")


def test_links_that_an_agent_left_lead_nowhere_at_its_next_start(tmp_path):
    home, own, workspace, precious = (tmp_path / name for name in ("home", "own", "workspace", "precious"))
    for folder in (home / ".agent", own, workspace, precious):
        folder.mkdir(parents=True)
    (home / ".agent/settings").write_text("mine")
    (own / ".agent").symlink_to(precious)
    (workspace / "bin").symlink_to(precious)
    sandbox = Sandbox(
        program="bwrap",
        workspace=workspace,
        repository=tmp_path / "api",
        home=home,
        own_home=own,
        read=[workspace / "bin"],
        settings=[".agent/settings"],
    )
    assert str(precious) not in command.confined(sandbox, ["true"])
    assert (own / ".agent/settings").read_text() == "mine"
    assert not list(precious.iterdir())


def test_a_vigne_inherits_it_and_adds_to_its_lists(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    vignes = "vignes: {api: {path: api, sandbox_read: b}, web: {path: web, sandbox: false}}"
    (tmp_path / "vignes.yaml").write_text(f"sandbox: true\nsandbox_read: [a]\n{vignes}")
    api, web = load(Vignoble(tmp_path)).vignes.values()
    assert (api.sandbox, api.sandbox_read, web.sandbox) == (True, ("a", "b"), False)
