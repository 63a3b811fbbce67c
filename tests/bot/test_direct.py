import pytest

from pinard_bot.model.grammar import is_command, parse_command
from pinard_bot.platforms.discord.commands import text_of
from pinard_core.model.errors import UsageError


@pytest.mark.parametrize(
    "text",
    ["status", " Status? ", "help", "help spawn", "stop", "spawn api fix it", "kill 3fa9", "claim ABCD-1234"],
)
def test_a_direct_message_that_reads_as_a_command_is_one(text):
    assert is_command(text)


@pytest.mark.parametrize(
    "text",
    [
        "hello",
        "Add rate limits to the api",
        "help me plan the release",
        "status of the login work?",
        "kill the old sessions",
        "schedule a nightly run",
        "btw, what’s stuck?",
        "start the migration",
    ],
)
def test_a_sentence_is_for_the_regisseur(text):
    assert not is_command(text)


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
