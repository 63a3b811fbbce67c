import json
import subprocess
import sys

import pytest

from pinard_bot.model.grammar import Request, parse_action, parse_command
from pinard_bot.model.vocabulary import VERBS
from pinard_bot.platforms.discord import commands, embeds, markup, settings
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.errors import ConfigError, UsageError
from tests.support.paths import CHECKOUT


def test_the_manifest_is_the_grammars():
    """Regenerate it: python -m pinard_bot.platforms.discord.commands > manifests/discord-commands.json"""
    saved = json.loads((CHECKOUT / "manifests/discord-commands.json").read_text())
    assert saved == commands.manifest()


def test_every_verb_is_there_once_within_discords_limits():
    def flat(option):
        return [option, *(inner for each in option.get("options", ()) for inner in flat(each))]

    command, _ = commands.manifest()
    parts = flat(command)
    assert len(command["options"]) <= 25
    assert sorted(part["name"] for part in parts[1:] if part["type"] == 1) == sorted(VERBS)
    assert max(len(part["description"]) for part in parts) <= 100
    assert sum(len(part["name"] + part["description"]) for part in parts) <= 8000
    group = next(option for option in command["options"] if option["name"] == "reports")
    assert commands.chosen({"options": [group]}) == ("digest", [])


@pytest.mark.parametrize(
    ("verb", "options", "meant"),
    [
        (
            "spawn",
            {"task": "fix it", "agent": "codex", "project": "api"},
            Request("spawn", "api", text="fix it", agent="codex"),
        ),
        (
            "send",
            {"text": "go on", "session": "api-x1 · Fix the login"},
            Request("send", "api-x1", text="go on"),
        ),
        ("send", {"session": "api x1", "text": "go"}, Request("send", "api x1", text="go")),
        ("decide", {"option": "allow", "ask": "k3"}, Request("decide", "k3", "allow")),
    ],
)
def test_options_mean_what_the_typed_command_does(verb, options, meant):
    given = [{"name": name, "value": value} for name, value in options.items()]
    assert parse_command(commands.text_of(verb, given)) == meant


def spawn_in_a_bound_channel(**options):
    given = [{"name": name, "value": value} for name, value in options.items()]
    return parse_command(commands.text_of("spawn", given), "api", ("api", "website"))


def test_the_project_option_is_never_part_of_the_task():
    assert spawn_in_a_bound_channel(task="fix it") == Request("spawn", "api", text="fix it")
    meant = Request("spawn", "frontend", text="fix it", agent="codex")
    assert spawn_in_a_bound_channel(task="fix it", agent="codex", project="frontend") == meant
    with pytest.raises(UsageError, match="task is missing"):
        spawn_in_a_bound_channel(project="frontend")


def test_a_mention_keeps_its_id_only_where_people_are_added():
    assert markup.as_typed("person add <@!12> operator", lambda *_: "sam") == "person add <@12|sam> operator"
    assert markup.as_typed("ask <@12> in <#3>", lambda kind, _: {"@": "sam"}.get(kind)) == "ask @sam in #3"


def test_text_stays_text_and_addresses_stay_whole():
    text = "# a_b *c* [d](https://x.test/a_b) <@1>\n- e\n1. f"
    assert markup.escaped(text) == "\\# a\\_b \\*c\\* \\[d](https://x.test/a_b) \\<@1>\n\\- e\n1\\. f"


@pytest.mark.parametrize("count", range(1, 8))
def test_code_cannot_end_its_block(count):
    assert markup.fenced(f"a{'`' * count}b").count("```") == 2


def test_a_diff_is_a_coloured_block_under_its_files_name():
    card = Card(parts=(Part(style="diff", label="a_b.py", text="-*a*\n+*b*"),))
    assert embeds.message(card)["embeds"][0]["description"] == "**a\\_b.py**\n```diff\n-*a*\n+*b*\n```"


def test_a_button_for_the_longest_session_fits_and_still_names_it():
    session, answer = f"{'p' * 36}--{'v' * 36}-k3x9", "f" * 32
    card = Card(buttons=(Button(label="Pass on", action=f"pass:{session}:{answer}"),))
    custom_id = embeds.message(card)["components"][0]["components"][0]["custom_id"]
    request = parse_action(custom_id)
    assert (len(custom_id), request.verb, request.option) == (100, "pass", answer)
    assert session.endswith(request.target)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("xoxb-1-a", "a Slack token"),
        ("https://discord.com/api/webhooks/1/a", "an address"),
        ("80351110224678912", "application's id"),
        ("ab" * 32, "public key"),
        ("Zz" * 16, "client secret"),
        ("a.b c", "stray character"),
    ],
)
def test_a_token_of_the_wrong_kind_is_named_and_not_shown(typed, cause):
    with pytest.raises(ConfigError, match=cause) as raised:
        settings.token({"DISCORD_TOKEN": typed})
    assert typed not in str(raised.value)


def test_a_token_may_be_pasted_with_its_scheme():
    assert settings.token({"DISCORD_TOKEN": " Bot a.b.c\n"}) == "a.b.c"


def test_the_settings_load_without_the_library():
    code = "import sys, pinard_bot.platforms.discord.settings; sys.exit('discord' in sys.modules)"
    assert subprocess.run([sys.executable, "-P", "-c", code], check=False).returncode == 0
