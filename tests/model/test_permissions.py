from dataclasses import replace
from pathlib import PurePath

import pytest

from pinard_core.model.permissions import Place, Policy, Request, Verdict, deed, judge

ALLOW, ASK, DENY = Verdict.ALLOW, Verdict.ASK, Verdict.DENY
POLICY = Policy(
    mode="auto-edit",
    worktree=PurePath("/w"),
    attachments=PurePath("/s/attachments"),
    allow=(
        "npm run *",
        "ls [a]",
        "read:/usr/share/*",
        "edit:*",
        "fetch:https://docs.example/*",
        "tool:mcp__a_*",
    ),
    deny=("rm *", "git push *", "read:.env", "edit:*.lock"),
    settings_paths=(".claude",),
    test_command="make lint && pytest -q",
)


def run(command, *places):
    return Request("run", subject=command, places=places, detail=command)


def at(named, real=None):
    return Place(PurePath(named), PurePath(real or named))


def edit(*places):
    return Request("edit", places=places)


def read(*places):
    return Request("read", places=places)


@pytest.mark.parametrize(
    "command",
    [
        "git status -sb",
        "git --no-pager log --oneline -5 main..HEAD",
        "git diff --cached -- src/a.py",
        "git add -A",
        'git commit -am "Fix a; b && c (see #1)\n\n../why"',
        "git commit -m '--output=$HOME; rm x'",
        "make lint && pytest -q",
        "npm run build -- --watch",
        "npm  run",
        "ls [a]",
    ],
)
def test_routine_and_listed_commands_are_allowed(command):
    assert judge(POLICY, run(command)) is ALLOW


@pytest.mark.parametrize(
    "command",
    [
        *(
            f"npm run a{rest}"
            for rest in ("; id", " && id", " | id", " & id", "\nid", " > f", " $(id)", " `id`")
        ),
        *(f"npm run {word}" for word in ('"$(id)"', "<(id)", "$X", "{a,b}", "'open", "#'\nid #'")),
        "X=1 npm run a",
        "npm runner",
        "ls a",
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
        "git config user.name x",
        "git",
        "",
    ],
)
def test_compound_and_unusual_commands_ask(command):
    assert judge(POLICY, run(command)) is ASK


@pytest.mark.parametrize("mode", ["ask", "auto-edit", "auto"])
@pytest.mark.parametrize(
    "command",
    [
        "rm -rf a",
        "git  push",
        "npm run a && /bin/rm b",
        "sudo -u root rm a",
        "X=1 'rm' a",
        "bash -c 'cd a; rm b'",
        'echo "$(rm a)"',
        "for f in *; do rm $f; done",
    ],
)
def test_deny_wins_wherever_the_command_stands(mode, command):
    assert judge(replace(POLICY, mode=mode, allow=("*",)), run(command)) is DENY


@pytest.mark.parametrize(
    ("wish", "verdict"),
    [
        (edit(at("/w/src/a.py")), ALLOW),
        (edit(at("/w/.gitignore")), ALLOW),
        (edit(at("/w/a"), at("/w2/a")), ASK),
        (edit(at("/w/link/a", "/etc/a")), ASK),
        (edit(at("/w/.git")), ASK),
        (edit(at("/w/sub/.GIT/config")), ASK),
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
def test_files_and_tools(wish, verdict):
    assert judge(POLICY, wish) is verdict


def test_ask_allows_only_what_is_listed_and_auto_all_that_is_not_denied():
    ask, auto = replace(POLICY, mode="ask", allow=("npm run *", "edit:docs/*")), replace(POLICY, mode="auto")
    wishes = [run("git status"), run(POLICY.test_command), edit(at("/w/a")), edit(at("/etc/docs/a"))]
    assert {judge(ask, wish) for wish in wishes} == {ASK}
    assert {judge(ask, wish) for wish in (run("npm run a"), edit(at("/w/docs/a")))} == {ALLOW}
    assert {judge(auto, wish) for wish in (*wishes, run("a | b"))} == {ALLOW}


def test_a_grant_covers_the_same_command_or_the_same_file_and_no_more():
    first, second = (replace(edit(at("/w/a")), detail=text) for text in ("+1", "+2"))
    assert first.key == second.key
    others = [first, edit(at("/w/b")), read(at("/w/a")), run("make"), run("make all"), run("make", at("/x"))]
    assert len({wish.key for wish in others}) == len(others)
    assert [deed(POLICY, wish) for wish in others[1:4]] == ["edit b", "read a", "run a command"]
