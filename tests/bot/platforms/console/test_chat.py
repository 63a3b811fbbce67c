"""`pinard chat` on the whole system: through pipes, and in a real terminal."""

import re
import subprocess
import sys

import pytest

from pinard_core.model.events import TurnEnded
from pinard_core.model.sessions import Session
from tests.bot.platforms.console.piped import Chat
from tests.support.site import eventually


async def test_buttons_from_permission_to_merge(site):
    await site.up()
    chat = Chat(await site.start("chat", stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    chat.type("spawn api !run touch first")
    allow, deny = (await chat.sees(r"\[(\d+)\] Allow .*\[(\d+)\] Deny")).groups()
    chat.type(deny, "!run touch second")
    again = (await chat.sees(r"touch second.*\n.*\n.*\[(\d+)\] Allow"))[1]

    chat.type(allow)
    await chat.sees(rf"Button {allow} \(Allow\) is no longer offered. Denied by")
    chat.type("99")
    await chat.sees("There is no button 99")
    assert len(site.asks("permission")) == 1

    chat.type(again, "!commit a.txt one")
    changes = (await chat.sees(r"\[(\d+)\] Request changes"))[1]
    chat.type(changes)
    await chat.sees("What should change")
    ask = await site.ask("needs_approval")
    chat.type("!commit a.txt two")
    await chat.sees("Changes requested by")
    await site.ask("needs_approval", lambda newer: newer.about["commit"] != ask.about["commit"])
    approve, review = (await chat.sees(r"(?s)\[(\d+)\] Approve and merge.*?\[(\d+)\]\s+Review")).groups()
    chat.type(review)
    # An edit of a card that is printed already.
    await chat.sees("No verdict on")
    chat.type(approve)
    await chat.sees("has ended, so you are outside any thread")
    assert site.git("show", "main:a.txt") == "two"
    chat.process.stdin.close()
    assert await chat.process.wait() == 0


async def test_a_piped_script_speaks_in_the_right_threads(site):
    await site.up()
    first = await site.spawn("one")
    await site.event(first, TurnEnded)
    (site.folder / "my notes.txt").write_text("remember")
    lines = [
        "\ufeffspawn apo typo",
        "spawn api two",
        "to the second",
        "aside for people",
        "status",
        f"/in {first[-6:]}",
        "/say 42",
        f"/file '{site.folder}/my notes.txt' read this",
        "/pinard help",
        "btw a side question",
    ]
    out = (await site.pinard("chat", stdin="\r\n".join(lines))).out

    for expected in ("Did you mean 'api'", "2 sessions", "In this terminal", "echo: a side question"):
        assert expected in out
    assert "\x1b" not in out
    second = (site.view.live(Session).keys() - {first}).pop()
    await site.session(second, summary="echo: to the second")
    await site.event(first, TurnEnded, lambda turn: turn.summary == "echo: 42")
    assert "notes.txt" in await site.prompted("read this")
    assert not any("for people" in prompt for prompt in site.prompts)


async def test_with_nothing_running_it_says_how_to_start(site):
    site.configure()
    assert "pinard up" in (await site.pinard("chat", status=1)).err


async def test_in_a_real_terminal(site):
    await site.up()

    def tmux(*words, stdin=None):
        argv = ["tmux", "-u", "-L", "person", "-f", "/dev/null", *words]
        options = {"env": site.env, "cwd": site.root, "capture_output": True, "text": True}
        return subprocess.run(argv, input=stdin, check=True, **options).stdout

    def pane():
        return tmux("capture-pane", "-p", "-S", "-").rstrip()

    async def sees(pattern):
        try:
            await eventually(lambda: re.search(pattern, pane()), pattern)
        except AssertionError:
            print(pane())
            raise

    chat = [sys.executable, "-P", "-m", "pinard_core", "chat"]
    tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", '"$@"; echo "exit $?"; read x', "sh", *chat)
    await sees(r"pinard>$")
    tmux("send-keys", "spa", "Tab")
    await sees(r"pinard> spawn$")
    tmux("send-keys", f" api !run sh -c 'read x <{site.folder}/gate'", "Enter")
    subprocess.run(["mkfifo", site.folder / "gate"], check=True)
    await sees(r"\[1\] Allow[\s\S]*\napi-\w+>$")
    tmux("send-keys", "1", "Enter", "half typed")
    await sees(r"Allowed by[\s\S]*• sh -c[\s\S]*· Working ─+\napi-\w+> half typed$")

    (site.folder / "gate").write_text("go\n")
    await sees(r"· Ready for more ─+\napi-\w+> half typed$")
    await eventually(lambda: "• sh -c" not in pane(), "the progress leaves no trace")

    tmux("load-buffer", "-", stdin=" and pasted\n    second line\n1")
    tmux("paste-buffer", "-p")
    tmux("send-keys", "Enter")
    await site.prompted("half typed and pasted\n    second line\n1")
    await sees(r"✓ done: half typed and pasted")

    tmux("send-keys", "C-d")
    await sees("exit 0$")


@pytest.mark.long
async def test_exit_can_be_the_answer_to_a_question(site):
    await site.up()
    chat = Chat(await site.start("chat", stdin=subprocess.PIPE, stdout=subprocess.PIPE))
    chat.type("spawn api !do pinard report ask 'What is the verb called?'")
    chat.type((await chat.sees(r"\[(\d+)\] Type an answer"))[1], "exit")
    await chat.sees(r"answered:\W+exit")
    chat.type("exit")
    assert await chat.process.wait() == 0
