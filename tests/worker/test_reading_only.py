"""An agent that may only read."""

from dataclasses import replace
from pathlib import Path

import pytest

from pinard_core.sandbox import bubblewrap, srt
from pinard_core.sandbox.description import Sandbox
from pinard_core.worker.acp.updates import ToolCall
from pinard_core.worker.permissions.requests import read_request
from pinard_core.worker.permissions.rules import Request, Verdict, judge
from pinard_core.worker.permissions.workspace_files import WorkspaceFiles
from tests.standins import puppet
from tests.worker.test_permission_rules import POLICY, Project, at, edit, read, run, verdict

READER = replace(POLICY, mode="auto", own_programs=("pinard",), reads_only=True)


def another_folder(file):
    given = {"filepath": file, "parentDir": str(Path(file).parent)}
    return read_request(ToolCall(title="external_directory", raw_input=given), Path("/w"))


@pytest.mark.parametrize(
    "wanted",
    [
        read(at("/w/a.py")),
        read(at("/s/attachments/1/log.txt")),
        another_folder("/s/attachments/1/log.txt"),
        run("cat a.py | head -5"),
        run("pinard report progress Reading"),
        Request("tool", subject="pinard.ask", is_own_tool=True),
    ],
)
def test_it_may_look_and_report(wanted):
    assert verdict(READER, wanted) is Verdict.ALLOW


@pytest.mark.parametrize("mode", ["ask", "auto-edit", "auto", "confined", "unconfined"])
@pytest.mark.parametrize(
    "wanted",
    [
        edit(at("/w/a.py")),
        read(at("/w/.env")),
        read(at("/usr/share/words")),
        another_folder("/etc/hosts"),
        run("npm run build"),
        run(POLICY.test_command),
        run("cat a.py > b.py"),
        Request("fetch", subject="https://docs.example/a"),
        Request("tool", subject="mcp__a_b", tool="mcp__a_b"),
        Request("tool", subject="WebSearch", is_built_in=True),
    ],
)
def test_all_else_is_refused_whatever_the_mode_and_allow_say(mode, wanted):
    assert verdict(replace(READER, mode=mode), wanted) is Verdict.DENY


def test_git_only_views(tmp_path):
    project = Project(tmp_path)
    policy, files = replace(READER, worktree=project.root), WorkspaceFiles(project.root, project.env)
    lines = ("git diff --stat", "git log -3", "git add -A", "git status && git commit -m x")
    verdicts = [judge(policy, run(line), files).verdict.name for line in lines]
    assert verdicts == ["ALLOW", "ALLOW", "DENY", "DENY"]


def test_its_workspace_is_not_writable_in_a_sandbox(tmp_path):
    (workspace := tmp_path.resolve() / "w").mkdir()
    places = {"workspace": workspace, "repository": workspace, "home": tmp_path / "home"}
    sandbox = Sandbox(program=Path("/bin/bwrap"), reads_only=True, **places)
    line = " ".join(bubblewrap.command_line(sandbox, ["true"]))
    assert f"--ro-bind {workspace} {workspace}" in line
    assert "--bind" not in line
    assert srt.settings(sandbox, 0)["filesystem"]["denyWrite"] == [{"path": str(workspace), "literal": True}]


async def test_nobody_is_asked_and_nothing_leaves_the_workspace(rig):
    rig.session = rig.session.but(planning=True)
    await rig.start(vigne={"permissions": "auto"})
    ended = await rig.turn("!write a.txt hi\n!run touch b\n!run ls\n!commit unasked.txt x")
    assert puppet.decisions(rig.log) == ["reject", "reject", "allow-once"]
    assert (ended.outcome, ended.work.head) == ("finished", "")
    assert "may only read" in (await rig.turn("Save it", type="commit")).error
    assert not rig.all("permission_requested")
