"""Each way of saving a file is noticed."""

import asyncio

import pytest

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.watching import Watch

MAIN = "agent_rules_file: rules.md\nvignes: {api: {path: ../api, agent_rules_file: AGENTS.md}}\n"


def write(file, text="new"):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


def rename_save(root):
    write(root / "draft", MAIN)
    (root / "draft").replace(root / "vignes.yaml")


def relink(root):
    write(root.parent / "other.md")
    (root / "link").symlink_to(root.parent / "other.md")
    (root / "link").replace(root / "rules.md")


EDITS = {
    "a save by renaming": rename_save,
    "a link's target": lambda root: write(root.parent / "shared/rules.md"),
    "a link pointed elsewhere": relink,
    "a new schedules file": lambda root: write(root / "schedules.yaml"),
    "a rules file that was missing": lambda root: write(root.parent / "api/AGENTS.md"),
    "a new parcelle": lambda root: write(root / "parcelles/auth/parcelle.yaml"),
    "a removal": lambda root: (root / "vignes.yaml").unlink(),
}


@pytest.fixture
def root(tmp_path):
    write(tmp_path / "home/vignes.yaml", MAIN)
    write(tmp_path / "shared/rules.md", "old rules")
    (tmp_path / "home/rules.md").symlink_to(tmp_path / "shared/rules.md")
    return tmp_path / "home"


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
async def test_it_notices(root, edit, monkeypatch):
    monkeypatch.setattr("pinard_core.config_files.watching._LOOK_MS", 50)
    watch = Watch(Vignoble(root))
    asyncio.get_running_loop().call_soon(edit, root)
    await asyncio.wait_for(watch.changed(), 30)
    assert not watch.stale


def test_other_files_are_no_change(root):
    watch = Watch(Vignoble(root))
    for name in (".state/x.json", "workspaces/a/vignes.yaml", ".vignes.yaml.swp", "parcelles/a/notes.md"):
        write(root / name)
    assert not watch.stale
