"""The manual's plugin, as a package of its own, and what `pinard plugins` says."""

import os
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import psutil
import pytest

from tests.support.paths import CHECKOUT

PAGE = (CHECKOUT / "docs/plugins.md").read_text()
FILES = dict(re.findall(r"`([\w.]+)`:\n\n```\w+\n(.*?)```", PAGE, re.DOTALL))
UV = Path(sys.executable).with_name("uv")
# It leaves a mark if anything imports it, prints, and is broken.
UNUSED = "import os\nopen(os.environ['HOME'] + '/imported', 'w')\nprint('Hello')\n1 / 0\n"


def install(site, name, groups, files):
    """A wheel is written here, because building one needs a registry."""
    wheel, info = site.folder / f"{name}-1.0-py3-none-any.whl", f"{name}-1.0.dist-info"
    lines = [
        line for group, points in groups.items() for line in (f"[{group}]", *map(" = ".join, points.items()))
    ]
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": "\n".join(lines),
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    site.env["PYTHONPATH"] = str(site.folder / "packages")
    words = ["--offline", "--no-cache", "--python", sys.executable, "--target", site.env["PYTHONPATH"], wheel]
    subprocess.run([UV, "pip", "install", "-q", *words], env=site.env, check=True)


@pytest.fixture
def site(site):
    groups = tomllib.loads(FILES["pyproject.toml"])["project"]["entry-points"]
    install(site, "pinard_nice", groups, {"pinard_nice.py": FILES["pinard_nice.py"]})
    points = {"pinard.plugins.runtime": {"unused": "unused:PLUGIN", "tmux": "unused:PLUGIN"}}
    install(site, "unused", points, {"unused.py": UNUSED})
    return site


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import absent", "failed in its import: ModuleNotFoundError"),
        pytest.param(
            "import threading; threading.Event().wait()", "did not finish its import", marks=pytest.mark.long
        ),
    ],
)
async def test_a_session_runs_on_it_beside_a_broken_one_and_nothing_unused_is_imported(site, source, cause):
    (site.root / "broken.py").write_text(source)
    site.config["vignes"]["web"] = {"path": str(site.repo), "runtime": "broken"}
    plugins = {"nice": {"level": 7}, "broken": {"path": "broken.py", "slot": "runtime"}}
    await site.up(runtime="nice", plugins=plugins)
    failed = await site.session(await site.spawn("hello", "web"), state="stuck")
    assert f"'broken' {cause}" in failed.detail
    id = await site.spawn("!commit a.txt hello")
    ask = await site.ask("needs_approval")
    assert psutil.Process((await site.session(id)).worker_pid).nice() == min(os.nice(0) + 7, 19)
    await site.decide(ask, "approve")
    await site.session(id, state="done")
    assert site.git("show", "main:a.txt") == "hello"
    assert not (site.home / "imported").exists()


@pytest.mark.long
def test_it_builds_and_passes_its_contract_as_the_manual_says(site):
    (project := site.folder / "project").mkdir()
    for name, text in FILES.items():
        (project / name).write_text(text)
    target = site.folder / "built"
    subprocess.run(
        [UV, "pip", "install", "--no-deps", "--python", sys.executable, "--target", target, project],
        check=True,
    )
    assert "pinard.plugins.runtime" in next(target.glob("*.dist-info/entry_points.txt")).read_text()
    (project / "pinard_nice.py").unlink()
    env = site.env | {"PYTHONPATH": str(target)}
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=project, env=env, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout, done.stdout


async def test_the_list_needs_no_vignoble_and_gives_each_reason(site):
    site.env["PATH"] = str(site.home)
    rows = {(row["slot"], row["name"]): row for row in (await site.pinard("plugins", "--json")).json}
    assert {slot for slot, _ in rows} == {
        "agent",
        "runtime",
        "workspace",
        "scm",
        "tracker",
        "notifier",
        "terminal",
    }
    assert all(row["available"] != bool(row["reason"]) for row in rows.values())
    assert rows["scm", "gitlab"]["available"] and "not installed" in rows["agent", "codex"]["reason"]
    nice, unused, tmux = (rows["runtime", name] for name in ("nice", "unused", "tmux"))
    assert (nice["source"], nice["reason"]) == (
        "pinard_nice 1.0",
        "There is no `nice` on PATH. Install coreutils.",
    )
    assert "ZeroDivisionError" in unused["reason"]
    assert tmux["source"] == "built-in" and "unused 1.0" in tmux["warning"]
