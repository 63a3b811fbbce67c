import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path, PurePath

import pytest

from pinard_core.worker.acp.updates import ToolCall
from pinard_core.worker.permissions.known_commands import pattern_for
from pinard_core.worker.permissions.requests import read_request
from pinard_core.worker.permissions.rules import Place, Policy, Request, Verdict, describe, judge
from pinard_core.worker.permissions.shell import LONGEST_LINE, plain_line
from pinard_core.worker.permissions.workspace_files import WorkspaceFiles

ALLOW, ASK, DENY = Verdict.ALLOW, Verdict.ASK, Verdict.DENY
POLICY = Policy(
    mode="auto-edit",
    worktree=PurePath("/w"),
    attachments=PurePath("/s/attachments"),
    allow=(
        "npm run *",
        "id [a]",
        "read:/usr/share/*",
        "edit:*",
        "fetch:https://docs.example/*",
        "tool:mcp__a_*",
    ),
    deny=("rm *", "git push *", "read:.env", "edit:*.lock"),
    settings_paths=(".claude",),
    test_command="make lint && pytest -q",
)
NO_FILES = WorkspaceFiles(Path("/w"), {})
MESSAGE = '"$(cat <<\'EOF\'\nFix `a` (see $b)\n\n1) rm "x"; it\'s ../gone\nEOF\n)"'


def run(command, *places):
    return Request("run", subject=command, places=places, detail=command)


def at(named, real=None):
    return Place(PurePath(named), PurePath(real or named))


def edit(*places):
    return Request("edit", places=places)


def read(*places):
    return Request("read", places=places)


def verdict(policy, request):
    return judge(policy, request, NO_FILES).verdict


class Project:
    """A real repository, with a link that leads out of it."""

    def __init__(self, folder):
        self.root = folder.resolve() / "w"
        self.env = {"PATH": f"{self.root}/bin:{os.environ['PATH']}", "HOME": str(folder)}
        for name in ("src/a.py", "README.md", "odd/-delete", "odd/a", "links/a", "../secret"):
            self.write(name)
        (self.root / "links/out").symlink_to(folder)
        self.git("init", "-q")

    def write(self, name, mode=0o644):
        (file := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        file.touch(mode)

    def git(self, *words):
        subprocess.run(["git", *words], cwd=self.root, env=self.env, check=True)

    def judge(self, command, **changes):
        policy = replace(POLICY, **{"worktree": self.root, "deny": ("rm *", "git push *")} | changes)
        request = run(command.replace("ROOT", str(self.root)))
        return judge(policy, request, WorkspaceFiles(self.root, self.env))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.mark.parametrize("mode", ["auto-edit", "unconfined"])
@pytest.mark.parametrize(
    "command",
    [
        "git status -sb",
        "git --no-pager log --oneline -5 main..HEAD",
        "git -C ROOT diff --cached -- ROOT/src/a.py | head -50",
        "git branch -a; git blame -L 1,5 src/a.py",
        'git commit -am "Fix a; b && c (see #1)\n\n../why"',
        "git commit -m '--output=$HOME; rm x'",
        f"git add -A && git commit -m {MESSAGE} && git log -1",
        "npm run a <<'EOF'\nrm $a\nEOF",
        "npm run build -- --watch",
        "npm  run",
        "id [a]",
        "cd ROOT && npm run a 2>&1 | tail -n 20",
        "cd src && cat ../README.md && cd .. && ls -la",
        "(cd src; ls) || true",
        "ls missing 2>/dev/null\n# and then\nwc -l src/*.py &>/dev/null",
        'grep -rn -A 3 "/api/v1$" --include=*.py . | sort | uniq -c',
        "rg -g '*.py' -e 'a|b' src && echo --- && sed -n '1,20p;30p' src/a.py",
        "find . -name '*.py' -not -path '*/../*' \\\n  -type f | cut -d / -f 2",
    ],
)
def test_a_line_passes_when_each_of_its_commands_does(project, mode, command):
    assert project.judge(command, mode=mode).verdict is ALLOW


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"npm run a{rest}"
            for rest in ("; id", " && id", " | id", " & id", "\nid", " > f", " $(id)", " `id`", " &")
        ),
        *(f"npm run {word}" for word in ('"$(id)"', "<(id)", "$X", '"a$X"', "{a,b}", "'open", "#'\nid #'")),
        "X=1 npm run a",
        "npm runner",
        "id a",
        "echo alone",
        "make lint && pytest -q && id",
        "git -c core.pager=id log",
        "git -C /elsewhere add .",
        "git diff --output=/tmp/f",
        "git diff --outp=f",
        "git diff --ext-diff",
        "git diff /etc/hosts a",
        "git diff ../other a",
        "git commit -F ~/notes",
        "git commit --no-verify -m x",
        'git commit -m "$(cat <<EOF\n$(id)\nEOF\n)"',
        "git commit -m \"$(cat <<'EOF'\na\nEOF\nid\nEOF\n)\"",
        "git config user.name x",
        "git branch other",
        "git",
        "",
        # They leave the workspace.
        *(
            f"cat {path}"
            for path in ("../secret", "/etc/hosts", "~/secret", "links/out/secret", "links/*/s*")
        ),
        *(f"ls {path}" for path in ("links/out/..", ".*", "links/[o]ut", "**/secret", "< ../secret")),
        "cd .. && ls",
        "cd && ls",
        "cd - && ls",
        "cd links/out && ls",
        "cd links && cat out/secret",
        "cd missing; cat ../secret",
        "cd src | cat ../secret",
        "(cd src) && cat ../secret",
        "grep ../secret -e a",
        "grep -f ../secret a",
        "grep --file=../secret a",
        "grep -R a links",
        "find -L links",
        "head a -n ../secret",
        # They write, or run a program.
        "find . -delete",
        "find . -exec id ';'",
        "cd odd && find *",
        "rg --pre id a",
        "sed -i s/a/b/ README.md",
        "sed -n 1p README.md -i",
        "sed -n '1w f' README.md",
        "sed -n '1p;e id' README.md",
        "sort -o f README.md",
        "uniq README.md f",
        "ls >/dev/null/../../tmp/f",
        "ls >&f",
        "./ls",
        # tree-sitter reads these otherwise than a shell does.
        "ls\n\\id",
        "ls\n\\\nid",
        "cat .\\\n./secret",
        "cat >/dev/null ../secret",
        "ls\rid",
        "cat <<'E' | sh\nid\nE",
    ],
)
def test_a_line_that_may_do_more_asks(project, command):
    assert project.judge(command).verdict is ASK


@pytest.mark.parametrize(
    "written",
    ["a\\ b", "'a\\'b", '"a\\"b\\$c\\d"', '"a$"', "a#b", "''", '"a\nb"', "é\u00a0a", "-a=1", f"-m{MESSAGE}"],
)
def test_a_word_is_read_as_bash_reads_it(written):
    line = f"printf '<%s>' {written}"
    [command] = plain_line(line).commands
    said = subprocess.run(["bash", "-c", line], capture_output=True, text=True, check=True).stdout
    assert "".join(f"<{word}>" for word in command.argv[2:]) == said


def test_a_reader_that_the_project_supplies_is_the_projects_code(project):
    project.write("bin/tree", 0o755)
    assert [project.judge(command).verdict for command in ("ls", "tree")] == [ALLOW, ASK]


def test_a_file_that_deny_guards_is_not_read_by_a_command(project):
    commands = ("cat README.md", "cat .env", "cat .e*", "grep -r KEY .")
    project.write(".env")
    verdicts = [project.judge(command, deny=("read:.env",)).verdict for command in commands]
    assert verdicts == [ALLOW, DENY, ASK, ASK]


@pytest.mark.parametrize("mode", ["ask", "auto-edit", "auto", "confined", "unconfined"])
@pytest.mark.parametrize(
    "command",
    [
        "rm -rf a",
        "git  push",
        "git -C a push -f",
        "npm run a && /bin/rm b",
        "sudo -u root rm a",
        "X=1 'rm' a",
        "ls\n\\rm a",
        "r\\\nm a",
        "bash -lc 'cd a; rm b'",
        "env -i sh -c \"eval 'rm $b'\"",
        "uv run rm a",
        "find . -name a -exec rm {} +",
        'echo "$(rm a)"',
        "echo `id` `rm a`",
        "echo ${a:-`rm b`}",
        "diff <(rm a) b",
        "cat <<E\n`rm a`\nE",
        "bash <<'E'\nrm a\nE",
        "echo 'rm a' | sh",
        "for f in *; do rm $f; done",
        "rm a; if",
    ],
)
def test_deny_wins_wherever_the_command_stands(mode, command):
    assert verdict(replace(POLICY, mode=mode, allow=("*",)), run(command)) is DENY


@pytest.mark.parametrize(
    "command",
    [f"git commit -m {MESSAGE}", "grep 'rm a' f", "cat > f <<'E'\nrm a `rm b`\nE", "ls # rm a", "ls; if"],
)
def test_deny_does_not_take_text_for_a_command(command):
    assert verdict(replace(POLICY, mode="confined"), run(command)) is ALLOW


@pytest.mark.parametrize("line", ["a " * LONGEST_LINE, "a|" * 2000, "${" * 2000], ids=len)
def test_a_line_too_big_to_parse_asks_if_it_may_hide_what_is_denied(line):
    confined = replace(POLICY, mode="confined")
    assert verdict(confined, run(f"git status; push; {line}")) is ASK
    assert verdict(confined, run(line)) is ALLOW
    assert verdict(POLICY, run(line)) is ASK


def test_a_confined_agent_with_no_deny_never_loads_the_parser():
    code = """
import sys
import pinard_core.worker.process
from pinard_core.worker.permissions.rules import *
print(judge(Policy("confined", None, None), Request("run", subject="a | b"), None).verdict.name)
print("tree_sitter" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["ALLOW", "False"]


def test_unconfined_the_test_command_asks_unless_the_mode_allows_it(project):
    for line, tests in (("make lint && pytest -q",) * 2, ("pytest -q | tail", "pytest -q")):
        verdicts = [
            project.judge(line, mode=m, test_command=tests).verdict for m in ("auto-edit", "unconfined")
        ]
        assert verdicts == [ALLOW, ASK]


@pytest.mark.parametrize("hooks", ["its own", "in the worktree", "elsewhere"])
def test_unconfined_a_commit_asks_where_it_may_run_a_hook(project, hooks):
    assert project.judge("git commit -m x", mode="unconfined").verdict is ALLOW
    if hooks == "its own":
        project.write(".git/hooks/commit-msg", 0o755)
    elif hooks == "in the worktree":
        project.git("config", "core.hooksPath", ".husky")
    else:
        project.write("../hooks/pre-commit", 0o755)
        project.git("config", "--global", "core.hooksPath", "~/hooks")
    assert project.judge("git add . && git commit -m x", mode="unconfined") == (ASK, ("git commit *",))
    assert project.judge("git add .", mode="unconfined").verdict is ALLOW
    assert project.judge("git commit -m x").verdict is ALLOW


def test_unconfined_a_commit_asks_after_a_command_that_could_plant_a_hook(project):
    lines = ("cp a .git/hooks/pre-commit && git commit -m x", "git commit -m x && cp a b")
    assert [project.judge(line, mode="unconfined", allow=("cp *",)).verdict for line in lines] == [ASK, ALLOW]


def test_unconfined_git_asks_in_a_folder_that_it_would_take_for_a_repository(project):
    project.write("src/HEAD")
    assert project.judge("cd src && git status", mode="unconfined").verdict is ASK


@pytest.mark.parametrize(
    ("command", "patterns"),
    [
        ("cd src && pytest -k 'a b' 2>&1 | tail -5", ("pytest *",)),
        ("npm test; cargo test --lib; npm test -- a", ("npm test *", "cargo test *")),
        ("uv run python -m pytest -q", ("uv run python -m pytest *",)),
        (".venv/bin/pytest", (".venv/bin/pytest *",)),
        ("pytest && touch a", ()),
        ("pytest $(id)", ()),
        ("pytest > f", ()),
        ("cd .. && pytest", ()),
    ],
)
def test_patterns_are_offered_only_if_they_cover_all_that_asks(project, command, patterns):
    assert project.judge(command, mode="unconfined") == (ASK, patterns)


@pytest.mark.parametrize(
    "command",
    ["bash a", "python a", "python -m pip", "rm a", "sudo pytest", "env pytest", "uv run a", "a=b/pytest id"],
)
def test_no_pattern_is_offered_for_a_program_that_can_do_anything(command):
    assert pattern_for(command.split()) == ""


@pytest.mark.parametrize(
    ("wish", "expected"),
    [
        (edit(at("/w/src/a.py")), ALLOW),
        (edit(at("/w/.gitignore")), ALLOW),
        (edit(at("/w/a"), at("/w2/a")), ASK),
        (edit(at("/w/link/a", "/etc/a")), ASK),
        (edit(at("/w/.git")), ASK),
        (edit(at("/w/sub/.GIT/config")), ASK),
        (edit(at("/w/sub/HEAD")), ASK),
        (edit(at("/w/link", "/w/.claude/settings.json")), ASK),
        (edit(at("/w/.claude/settings.json", "/w/shared.json")), ASK),
        (edit(at("/s/attachments/1/a")), ASK),
        (edit(), ASK),
        (edit(at("/w/deep/uv.lock")), DENY),
        (read(at("/w/.claude/settings.json")), ALLOW),
        (read(at("/s/attachments/1/a")), ALLOW),
        (read(at("/s/journal.json")), ASK),
        (read(at("/usr/share/dict")), ALLOW),
        (read(at("/w/.env", "/elsewhere/vars")), DENY),
        (read(at("/w/link", "/w/.env")), DENY),
        (run("git add .", at("/elsewhere")), ASK),
        (Request("run", title="git status"), ASK),
        (Request("fetch", subject="https://docs.example/a"), ALLOW),
        (Request("fetch", subject="https://other.example/"), ASK),
        (Request("tool", subject="mcp__a_search"), ALLOW),
        (Request("tool", subject="npm run a"), ASK),
    ],
)
def test_files_and_tools(wish, expected):
    assert verdict(POLICY, wish) is verdict(replace(POLICY, mode="unconfined"), wish) is expected
    if wish.action != "tool":
        assert verdict(replace(POLICY, mode="confined"), wish) is (DENY if expected is DENY else ALLOW)


@pytest.mark.parametrize(
    ("call", "tool"),
    [
        ({"name": "mcp__db__drop", "kind": "other"}, "mcp__db__drop"),
        ({"name": "mcp__db__drop", "kind": "fetch"}, "mcp__db__drop"),
        ({"title": "mcp__db__drop"}, "mcp__db__drop"),
        (
            {
                "title": "db: drop",
                "kind": "execute",
                "raw_input": {"server": "db", "tool": "drop", "arguments": 1},
            },
            "mcp__db__drop",
        ),
        ({"title": "Task", "raw_input": {"variant": "UseTool", "tool_name": "db__drop"}}, "mcp__db__drop"),
        (
            {"kind": "think", "meta": {"gemini-cli": {"mcp": {"server_name": "db", "tool_name": "drop"}}}},
            "mcp__db__drop",
        ),
        ({"name": "SendMail", "title": "Task"}, "SendMail"),
        ({"name": "TodoWrite"}, None),
        ({"title": "Ready to code?", "kind": "switch_mode"}, None),
    ],
)
def test_confined_only_a_tool_that_may_act_on_the_outside_asks(call, tool):
    judgement = judge(replace(POLICY, mode="confined"), read_request(ToolCall(**call), Path("/w")), NO_FILES)
    assert judgement == ((ASK, (f"tool:{tool}",)) if tool else (ALLOW, ()))


def test_ask_allows_only_what_is_listed_and_auto_all_that_is_not_denied():
    ask, auto = replace(POLICY, mode="ask", allow=("npm run *", "edit:docs/*")), replace(POLICY, mode="auto")
    wishes = [
        run("git status"),
        run("ls"),
        run(POLICY.test_command),
        edit(at("/w/a")),
        edit(at("/etc/docs/a")),
    ]
    assert {verdict(ask, wish) for wish in wishes} == {ASK}
    assert {verdict(ask, wish) for wish in (run("npm run a && npm run b"), edit(at("/w/docs/a")))} == {ALLOW}
    assert {verdict(auto, wish) for wish in (*wishes, run("a | b"))} == {ALLOW}


def test_a_grant_covers_the_same_command_or_the_same_file_and_no_more():
    first, second = (replace(edit(at("/w/a")), detail=text) for text in ("+1", "+2"))
    assert first.key == second.key
    others = [first, edit(at("/w/b")), read(at("/w/a")), run("make"), run("make all"), run("make", at("/x"))]
    assert len({wish.key for wish in others}) == len(others)
    assert [describe(POLICY, wish) for wish in others[1:4]] == ["edit b", "read a", "run a command"]
