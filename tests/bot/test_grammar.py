import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinard_bot.model.grammar import Request, parse_action, parse_command, parse_task
from pinard_bot.model.vocabulary import VERBS
from pinard_bot.platforms.discord.commands import text_of
from pinard_core.model.errors import UsageError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

names = st.from_regex(r"[a-z][a-z0-9-]{0,10}[a-z0-9]", fullmatch=True)
gaps = st.sampled_from([" ", "  ", "\u00a0", "\u202f", "\t", "\n", " \r\n"])
quotes = st.sampled_from(["{}", '"{}"', "“{}”", "‘{}’", "`{}`"])
dashes = st.sampled_from(["--", "—", "–"])
texts = st.builds("Fix{}it".format, st.text())


def any_case(word):
    return st.tuples(*(st.sampled_from([c, c.upper()]) for c in word)).map("".join)


@seeded
@given(any_case("spawn"), gaps, quotes, names, texts, dashes, names, st.integers(0, 2), st.booleans())
def test_a_spawn_survives_chat_clients_with_its_task_as_typed(
    verb, gap, quote, vigne, task, dash, agent, position, equals
):
    words = [quote.format(vigne), task]
    words.insert(position, f"{dash}agent{'=' if equals else gap}{quote.format(agent)}")
    assert parse_command(gap.join([verb, *words])) == Request("spawn", vigne, text=task, agent=agent)


@seeded
@given(st.sampled_from(["send", "btw"]).flatmap(any_case), gaps, quotes, names, texts)
def test_a_message_keeps_its_text(verb, gap, quote, session, text):
    typed = gap.join([verb, quote.format(session), text])
    assert parse_command(typed) == Request(verb.lower(), session, text=text)


@seeded
@given(st.lists(st.sampled_from([*VERBS, "--agent", "—", "--parcelle=", "“"]) | st.text()).map(" ".join))
def test_any_text_is_a_request_or_a_usage_error(text):
    try:
        assert parse_command(text).verb in VERBS
    except UsageError as error:
        assert 0 < len(str(error)) < 400


VIGNES = ("api", "website", "billing-service")


@pytest.mark.parametrize(
    ("typed", "vigne", "task"),
    [
        ("fix the tests", "api", "fix the tests"),
        ("add a test", "api", "add a test"),
        ("write the docs", "api", "write the docs"),
        ("“Quoted” words stay", "api", "“Quoted” words stay"),
        ("refactor", "api", "refactor"),
        ("#12", "api", "#12"),
        ("--agent a fix it", "api", "fix it"),
        ("https://a.test/login is down", "api", "https://a.test/login is down"),
        ("https://a.test/g/p/-/issues/3", "https://a.test/g/p/-/issues/3", ""),
        ("Website: fix it", "website", "fix it"),
        ("api webiste is misspelt", "api", "webiste is misspelt"),
        ("", "", ""),
    ],
)
def test_a_bound_channel_needs_no_project_and_a_named_one_wins(typed, vigne, task):
    request = parse_command(f"spawn {typed}", "api", VIGNES)
    assert (request.target, request.text) == (vigne, task)


@pytest.mark.parametrize(
    ("word", "meant"),
    [("webiste", "website"), ("aip", "api"), ("apo", "api"), ("ap", "api"), ("billing", "billing-service")],
)
def test_a_near_miss_of_a_project_is_not_taken_for_the_task(word, meant):
    with pytest.raises(UsageError, match=f"Did you mean '{meant}'.*spawn api {word}"):
        parse_command(f"spawn {word} fix it", "api", VIGNES)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("", Request("help")),
        ("—help", Request("help")),
        ("\u200bStatus?", Request("status")),
        ("_status_", Request("status")),
        ("spawn", Request("spawn")),
        ("spawn api\n    indented()\n", Request("spawn", "api", text="    indented()\n")),
        ("spawn api support --verbose", Request("spawn", "api", text="support --verbose")),
        ("kill login bug", Request("kill", "login bug")),
        ("send “login bug” go on", Request("send", "login bug", text="go on")),
        ("spawn api -- --verbose is ignored", Request("spawn", "api", text="--verbose is ignored")),
        ("spawn api “document --agent flag”", Request("spawn", "api", text="“document --agent flag”")),
        ("spawn api go --parcelle p --agent a", Request("spawn", "api", text="go", agent="a", parcelle="p")),
        ("spawn api #12", Request("spawn", "api", text="#12")),
        ("spawn <https://forge.test/a/b/-/issues/3>", Request("spawn", "https://forge.test/a/b/-/issues/3")),
        (
            "spawn https://forge.test/a/-/issues/3 --agent a",
            Request("spawn", "https://forge.test/a/-/issues/3", agent="a"),
        ),
        ("decide 4f allow", Request("decide", "4f", "allow")),
        ("decide 4f changes Add a test.", Request("decide", "4f", "changes", "Add a test.")),
        ("commit 3f9c", Request("commit", "3f9c")),
    ],
)
def test_commands(typed, meant):
    assert parse_command(typed) == meant


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("spwan api go", "Did you mean 'spawn'?"),
        ("stop 3f9c", "Did you mean 'interrupt'?"),
        ("spawn api", "The task is missing"),
        ("spawn api --agnet codex go", "Did you mean '--agent'?"),
        ("spawn api --agent", "--agent needs a name"),
        ("schedule pause", "The name is missing"),
        ("send 3f9c", "The text is missing"),
        ("kill", "The session is missing"),
        ("help me fix the login", "I did not expect 'fix the login'"),
        ("status of the login", "I did not expect 'the login'"),
        ("kill --now a1", "There is no option '--now'"),
        ("status --all=no", "--all takes no value"),
    ],
)
def test_a_mistake_is_named(typed, told):
    with pytest.raises(UsageError) as error:
        parse_command(typed)
    assert told in str(error.value)


def test_buttons():
    assert parse_action("decide:4f:changes", "More.") == Request("decide", "4f", "changes", "More.")
    assert parse_action("schedule:deps:pause") == Request("schedule", "pause", "deps")
    assert parse_action("snooze:4f:off").text == "off"
    with pytest.raises(UsageError, match="does not know that button"):
        parse_action("launch:s")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("handoff a1 codex", Request("handoff", "a1", agent="codex")),
        (
            "Handoff a1 codex mind the tests —model openai/gpt-5.5",
            Request("handoff", "a1", text="mind the tests", agent="codex", model="openai/gpt-5.5"),
        ),
        (
            "handoff --model=opus[1m] a1 claude-code",
            Request("handoff", "a1", agent="claude-code", model="opus[1m]"),
        ),
        ("spawn api fix it --model qwen3:8b", Request("spawn", "api", text="fix it", model="qwen3:8b")),
    ],
)
def test_an_agent_and_its_model_can_be_named(typed, meant):
    assert parse_command(typed) == meant


@pytest.mark.parametrize("typed", ["handoff", "handoff a1", "handoff a1 --model opus"])
def test_a_handoff_needs_an_agent(typed):
    with pytest.raises(UsageError, match="Type: handoff SESSION AGENT"):
        parse_command(typed)


def test_chat_has_the_command_lines_options():
    meant = Request("spawn", "api", text="hotfix", target_branch="release/2.2")
    assert parse_command("spawn api --target-branch release/2.2 hotfix") == meant
    assert parse_command("spawn api hotfix —target-branch release/2.2") == meant
    assert parse_command('spawn --project api --target-branch=release/2.2 --prompt "hotfix"') == meant
    assert parse_task("hotfix --target-branch release/2.2") == Request(
        "spawn", text="hotfix", target_branch="release/2.2"
    )


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("spawn api --onto release/2.2 hotfix", "'--onto'. Choose from: --after, .* put -- before the text"),
        ("spawn api hotfix --target-brnach release/2.2", "Did you mean '--target-branch'"),
        ("status --everything", "'--everything'. Choose from: --all.$"),
    ],
)
def test_an_unknown_option_is_refused(typed, told):
    with pytest.raises(UsageError, match=told):
        parse_command(typed)


@pytest.mark.parametrize("bound", ["api", "website"])
def test_a_task_that_starts_with_its_projects_name_in_capitals_is_whole(bound):
    request = parse_command("spawn API docs are missing", bound, VIGNES)
    assert (request.target, request.text) == ("api", "API docs are missing")


@pytest.mark.parametrize(
    "text",
    [
        "spawn api --after a1 --after b2 fix it",
        "spawn --after=a1,b2 api fix it",
        "spawn api —after a1, b2 fix it",
        "spawn api fix it --after a1 --after b2",
        "spawn api fix it --after a1, b2",
        "spawn api --after a1 fix it --after b2,a1",
        text_of(
            "spawn",
            [
                {"name": name, "value": value}
                for name, value in {"after": "a1, b2", "task": "fix it", "project": "api"}.items()
            ],
        ),
    ],
)
def test_spawn_takes_the_sessions_to_wait_for_however_they_are_listed(text):
    request = parse_command(text)
    assert (request.target, request.text, request.after) == ("api", "fix it", ("a1", "b2"))


def test_after_needs_a_session():
    with pytest.raises(UsageError, match="--after needs a name"):
        parse_command("spawn api --after")
