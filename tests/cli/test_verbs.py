"""The table of verbs means the same on every surface."""

import pytest
from click.testing import CliRunner

from pinard_bot.model import vocabulary
from pinard_bot.model.grammar import parse_command
from pinard_bot.platforms.discord.commands import manifest, text_of
from pinard_core.app.daemon.duties import DUTIES
from pinard_core.cli.call import click_command
from pinard_core.client.request import Request, issues_of
from pinard_core.model.commands import COMMANDS
from pinard_core.model.errors import UsageError
from pinard_core.verbs import VERBS

EXAMPLES = {
    "word": "one",
    "words": "a1, b2",
    "text": "two words",
    "cron": "0 9 * * 1-5",
    "number": "3",
    "numbers": "#4,5",
}
SHARED = [name for name, verb in vocabulary.VERBS.items() if "cli" in verb.on]


@pytest.fixture
def in_shell(tmp_path):
    """The request that the command line reads in those words."""
    (tmp_path / "vignes.yaml").touch()

    def read(verb, *words):
        calls = []

        async def note(call):
            calls.append(call)

        command = click_command(verb, VERBS[verb], note)
        done = CliRunner().invoke(command, [*words, "--vignoble", str(tmp_path)], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return calls[0].request

    return read


def discord_options(verb):
    command = manifest()[0]
    subcommands = [
        inner for top in command["options"] for inner in (top["options"] if top["type"] == 2 else [top])
    ]
    return next(each["options"] for each in subcommands if each["name"] == verb)


@pytest.mark.parametrize("name", SHARED)
def test_a_shell_chat_and_discord_read_the_same_values(in_shell, name):
    verb = vocabulary.VERBS[name]
    parameters = [*verb.positional, *verb.options]
    values = [each.is_switch or (*each.choices, EXAMPLES[each.kind])[0] for each in parameters]
    words, line = [], name
    for each, value in zip(parameters, values, strict=True):
        flag = [f"--{each.name}"] if each.is_option else []
        words += flag if each.is_switch else [*flag, value]
        if each.is_option:
            quoted = "" if each.is_switch else f'"{value}"' if each.kind == "text" else value
            line = line.replace(name, f"{name} —{each.name} {quoted}", 1)
        else:
            line += f" {value}"
    filled = [{"name": o["name"], "value": v} for o, v in zip(discord_options(name), values, strict=True)]
    request = in_shell(name, *words)
    assert all(request.values[each.key] for each in parameters)
    assert request == parse_command(line) == parse_command(text_of(name, filled))


@pytest.mark.parametrize(
    "name", [n for n, verb in VERBS.items() if "cli" in verb.on and not (verb.module or verb.same_as)]
)
def test_a_verb_with_no_code_of_its_own_fits_a_command_that_a_duty_serves(name):
    """The daemon would pass over a command that it cannot read."""
    assert any(name in duty.verbs for duty in DUTIES)
    fields, keys = COMMANDS[name].model_fields, {each.key for each in VERBS[name].parameters}
    required = {key for key, field in fields.items() if field.is_required()}
    assert required - {"id", "speaker", "origin"} <= keys <= fields.keys()


@pytest.mark.parametrize("typed", ["0", "-1", "x", "1.5", "9" * 30])
def test_a_wrong_number_is_named_in_the_same_words(in_shell, typed):
    for read in (lambda: in_shell("cost", f"--days={typed}"), lambda: parse_command(f"cost --days {typed}")):
        with pytest.raises(UsageError, match="--days needs a whole number from 1"):
            read()


def test_an_option_of_one_action_is_refused_with_another(in_shell):
    with pytest.raises(UsageError, match="only for `schedule add`"):
        in_shell("schedule", "pause", "deps", "--once")


def test_an_option_can_stand_in_for_an_argument(in_shell):
    assert in_shell("track-mr", "--project", "api", "!7") == Request("track-mr", "api", number=7)
    assert in_shell("spawn", "api", "--prompt", "- a list") == Request("spawn", "api", text="- a list")


@pytest.mark.parametrize(
    ("typed", "fields"),
    [
        ("spawn api --issue 12", {"issue": 12, "task": ""}),
        ("spawn api gently --issue #12, #13", {"issue": None, "task": "#12 #13 gently"}),
        ("spawn api explain the --issue flag", {"issue": None, "task": "explain the --issue flag"}),
    ],
)
def test_chat_takes_issues_as_the_command_line_does(typed, fields):
    assert issues_of(parse_command(typed)) == fields
