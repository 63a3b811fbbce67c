"""A plugin that is not used costs nothing."""

import subprocess
import sys

import pytest

from pinard_core.plugins import registry

# Every process of the site leaves the names of its modules, and of the entry point groups that it asked for.
SPY = """
import importlib.metadata, os, sys
log = open(f"{os.environ['HOME']}/seen-{os.getpid()}", "a", buffering=1)
sys.meta_path.insert(0, type("Spy", (), {"find_spec": staticmethod(lambda name, *_: print(name, file=log))}))
scan = importlib.metadata.entry_points
importlib.metadata.entry_points = lambda **by: print(by.get("group"), file=log) or scan(**by)
"""
USED = {("runtime", "tmux"), ("workspace", "worktree"), ("scm", "local")}


@pytest.mark.long
async def test_no_process_imports_an_unused_plugin_or_looks_for_outside_ones(site):
    (site.folder / "sitecustomize.py").write_text(SPY)
    await site.up(env={"PYTHONPATH": str(site.folder)})
    await site.session(await site.spawn("hello"), last_turn="finished")
    await site.pinard("status")
    await site.pinard("check")
    subprocess.run([sys.executable, "-c", "import pinard_bot.process"], env=site.env, check=True)

    seen = {line for file in site.home.glob("seen-*") for line in file.read_text().splitlines()}
    assert {"pinard_core.app.daemon.process", "pinard_core.worker.life", "pinard_bot.process"} <= seen
    modules = {
        (slot, name): place.partition(":")[0].replace(".", "pinard_core.plugins.", place.startswith("."))
        for slot, places in registry._BUILT_IN.items()
        for name, place in places.items()
    }
    assert {plugin for plugin, module in modules.items() if module in seen} == USED
    assert "pinard.components" in seen
    assert [
        name for name in seen if name.startswith(("pinard.plugins.", "pinard_core.plugins.outside"))
    ] == []
