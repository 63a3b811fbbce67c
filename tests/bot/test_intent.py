"""Telling a command from a task or a reply in plain words."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinard_bot.model.intent import Known, Unsure, is_courtesy, mistaken_task, parse_mention, parse_reply
from pinard_bot.model.vocabulary import VERBS
from pinard_core.client.request import Request
from pinard_core.model.errors import UsageError
from tests.support.records import a_session

CRON, LOGIN = "api--api-3f9c1a", "web--web-404123"
SESSIONS = {
    CRON: a_session(id=CRON, task="Kill the old cron job, and undo the rename in utils"),
    LOGIN: a_session(id=LOGIN, vigne="web", parcelle="web", task="Fix the login bug"),
}
KNOWN = Known(projects=("api", "web"), sessions=SESSIONS, asks=["4f00aa11"], people=["sam"], regisseur=True)


@pytest.mark.parametrize(
    "text",
    [
        "status", " Status? ", "status mine", "status —all", "help", "--help", "help spawn", "asks",
        "spawn api fix it", "Spawn api Fix it --agent codex", "spawn --agent codex api the tests fail",
        "spawn https://forge.test/a/b/-/issues/3", "kill 3f9c", "kill api", f"undo {CRON}", "restore 77aa01",
        "send 3f9c use the other one", 'send "login bug" go on',
        "btw 3f9c why?", "diff 3f9c src/a.py", "diff login bug", "why login", "commit 3f9c",
        "handoff 3f9c codex mind the tests", "decide 4f allow", "snooze 4f00aa11 2h", "freeze", "freeze api",
        "bind off", "cost person today", "audit who=sam since=2d", "audit sam", "grants revoke 3fa1",
        "person add sam <@U1> operator", "schedule pause deps", "schedule add deps api @daily Update the lot",
        "parcelle create auth", "claim ABCD-1234-EFGH", "ask what is stuck?", "watch", "watch off",
    ],
)  # fmt: skip
def test_a_mention_that_is_all_one_command_is_that_command(text):
    assert parse_mention(text, KNOWN).verb == text.split()[0].lower().strip("?-")


@pytest.mark.parametrize(
    "text",
    [
        "fix this", "can you fix this ?", "status page shows the wrong year", "kill the old cron job",
        "kill zombie workers", "undo the rename in utils", "undo api changes", "revert 3f9c1ab",
        "revert last night's deploy", "commit the lock file", "commit hooks fail", "send a welcome email",
        "send login mails once", "send 404 for missing users", "send API keys to the vault",
        "ask the user before deleting", "diff viewer crashes", "diff api responses between versions",
        "help me plan the release", "help text is cut off", "why is login slow?", "why does it crash",
        "freeze api versions in the lock file", "freeze dependencies", "audit dependencies",
        "cost estimates are wrong", "schedule a nightly run", "schedule run fails on Mondays",
        "person page is blank", "people cannot sign in", "bind to port 80", "claim form is broken",
        "decide on a format", "assign a default", "restore scroll position", "interrupt handling is broken",
        "handoff logic is broken", "next button does nothing", "dashboard is slow", "stop using mocks",
        "run api tests", "start the migration", "list users by name", "spawn a thread for each upload",
        "btw, what’s stuck?", "grants expire too early", "merges fail on Fridays", "find api leaks",
        "watch out for nulls", "watch api for leaks", "compact the logs",
    ],
)  # fmt: skip
def test_ordinary_english_is_a_task(text):
    assert parse_mention(text, KNOWN) is None
    assert (mistaken_task(text, KNOWN), mistaken_task(text, KNOWN, mention=True)) == (text, "")


@pytest.mark.parametrize(("text", "session"), [("kill cron job", CRON), ("undo login", LOGIN)])
def test_words_of_a_title_in_a_mention_change_nothing_until_a_click(text, session):
    with pytest.raises(Unsure) as doubt:
        parse_mention(text, KNOWN)
    assert (doubt.value.verb, doubt.value.session.id) == (text.split()[0], session)


@pytest.mark.parametrize(
    ("text", "told", "task"),
    [
        ("stauts", "'status'", "stauts"),
        ("spwan api go", "'spawn'", "spwan api go"),
        ("stop 3f9c", "'interrupt'", "stop 3f9c"),
        ("kill", "session is missing", ""),
        ("spawn api", "task is missing", ""),
        ("spawn api --bogus go", "no option", ""),
    ],
)
def test_a_mistyped_command_starts_nothing(text, told, task):
    with pytest.raises(UsageError, match=told):
        parse_mention(text, KNOWN)
    assert mistaken_task(text, KNOWN) == task


@pytest.mark.parametrize("text", ["send api errors to Sentry", "btw, api returns 500"])
def test_a_projects_name_before_free_text_reaches_no_session_and_is_offered_as_a_task(text):
    with pytest.raises(UsageError, match="a command or a task"):
        parse_mention(text, KNOWN)
    assert mistaken_task(text, KNOWN, mention=True) == text


def test_spawn_with_no_project_is_the_task_after_it():
    assert mistaken_task("spawn fix this", KNOWN) == "fix this"


def reply(text, mentioned=True):
    return parse_reply(text, LOGIN, mentioned=mentioned, known=KNOWN)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("diff src/app.py", Request("diff", LOGIN, text="src/app.py")),
        ("handoff codex", Request("handoff", LOGIN, agent="codex")),
        ("handoff codex mind it --model x", Request("handoff", LOGIN, "codex", text="mind it", model="x")),
        ("commit wip", Request("commit", LOGIN, text="wip")),
        ("commit “fix the typo”", Request("commit", LOGIN, text="“fix the typo”")),
        ("Kill", Request("kill", LOGIN)),
        ("undo.", Request("undo", LOGIN)),
        ("kill 3f9c", Request("kill", "3f9c")),
        ("status", Request("status")),
        ("spawn api go", Request("spawn", "api", text="go")),
    ],
)
def test_diff_handoff_and_commit_are_commands_after_a_mention_in_a_thread(text, meant):
    assert reply(text) == meant
    assert reply(text, mentioned=False) == Request("send", LOGIN, text=text)


@pytest.mark.parametrize(
    "text",
    [
        "kill the old tests", "undo that", "undo rename", "revert it", "commit and push", "commit everything",
        "commit messages should be shorter", "diff looks wrong", "handoff logic is broken", "send it",
        "ask before deleting", "why?  It worked", "status page too", "Stop using mocks", "stop.py is broken",
        "stop-words are kept", "btwist the knob", "Aside from that, add a test", "bind", "",
    ],
)  # fmt: skip
def test_a_sentence_in_a_thread_is_for_the_agent(text):
    assert reply(text) == Request("send", LOGIN, text=text)


@pytest.mark.parametrize("start", ["stop, ", "Stop,", "STOP! ", "stop: ", "*stop*, ", "Stop — ", "stop\n"])
def test_stop_with_a_comma_interrupts_and_then_sends(start):
    assert reply(f"{start}use the real one") == Request("send", LOGIN, text="use the real one", stop=True)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("BTW, why?", Request("btw", LOGIN, text="why?")),
        ("btw\u00a0why\nnot?", Request("btw", LOGIN, text="why\nnot?")),
        ("*btw* why?", Request("btw", LOGIN, text="why?")),
        (" Stop. ", Request("interrupt", LOGIN)),
        ("stop, please", Request("interrupt", LOGIN)),
        ("aside lunch?", None),
        ("ASIDE:\nlunch?", None),
    ],
)
def test_a_threads_own_words(text, meant):
    assert reply(text, mentioned=False) == meant


def test_thanks_are_no_task():
    assert all(map(is_courtesy, ["Thanks!", "thank you :tada:", "🎉", "nice work", "+1", "hello"]))
    assert not any(map(is_courtesy, ["thanks, now add a test", "great, undo it", "修复它", ""]))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(st.sampled_from([*VERBS, "api", "3f9c", "--all", "“", "."]) | st.text()).map(" ".join))
def test_any_text_is_a_command_a_task_or_a_usage_error(text):
    for read in (lambda: parse_mention(text, KNOWN), lambda: reply(text)):
        try:
            request = read()
        except UsageError as error:
            assert str(error)
        else:
            assert request is None or request.verb in VERBS
