"""From what an admin types to what vignes.yaml then says."""

import pytest

from pinard_bot.inbound.verbs.people import command_of, person_of
from pinard_bot.model.grammar import parse_command
from pinard_bot.model.platform import Command
from pinard_bot.platforms.slack.markup import as_typed
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.features.people.daemon.verbs import carry_out
from pinard_core.features.people.model import Bind, plan_bind, plan_person
from pinard_core.model.errors import ConfigError, PinardError, Refused
from pinard_core.model.roles import Directory, Speaker
from pinard_core.model.sessions import Origin

SLACK, DISCORD = Speaker(surface="slack", user="U0LEAD"), Speaker(surface="discord", user="1")
FILE = """\
# Ours.
people:
  lead: {role: admin, slack: U0LEAD}   # the founder
  viewer:
    role: viewer
    slack: U0VIEWER
  # Only on the forge.
  ops: {role: admin, gitlab: ops}

# What we work on.
vignes:
  api: {path: api}
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "vignes.yaml").write_text(FILE)
    vignoble = Vignoble(tmp_path)
    vars(vignoble)["env"] = {"HOME": str(tmp_path)}
    return vignoble


def person(home, typed, speaker=SLACK):
    command = person_of(parse_command(f"person {typed}"), "id", speaker)
    carry_out(home, lambda directory: plan_person(directory, command))
    return home.config_file.read_text()


@pytest.mark.parametrize(
    "typed",
    [
        "add sam <@U012AB3CD> operator",
        "ADD <@U012AB3CD|Sám> as Operator.",
        "add <@U012AB3CD|Samuel L> operator sam",
        "add “sam” slack: U012AB3CD `operator`",
        "add sam\xa0U012AB3CD\xa0operator",
    ],
)
def test_adding_changes_one_line_however_it_is_typed(home, typed):
    added = "gitlab: ops}\n  sam: {role: operator, slack: U012AB3CD}\n"
    assert person(home, typed) == FILE.replace("gitlab: ops}\n", added)


@pytest.mark.parametrize(
    ("typed", "old", "new"),
    [
        ("change viewer operator", "role: viewer", "role: operator"),
        ("set <@U0VIEWER|v> to approver", "role: viewer", "role: approver"),
        ("change viewer slack:none", "    slack: U0VIEWER\n", ""),
        ("change Lead gitlab:@lead", "U0LEAD}   #", "U0LEAD, gitlab: lead} #"),
        ("remove viewer", "  viewer:\n    role: viewer\n    slack: U0VIEWER\n", ""),
        ("remove <@U0VIEWER>", "  viewer:\n    role: viewer\n    slack: U0VIEWER\n", ""),
        ("add lead <@U0LEAD> admin", "", ""),
    ],
)
def test_a_change_keeps_comments_and_order(home, typed, old, new):
    assert person(home, typed) == FILE.replace(old, new)


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("remove lead", "last admin"),
        ("change lead approver", "last admin"),
        ("change lead slack:none", "last admin"),
        ("remove leed", "Did you mean 'lead'"),
        ("remove viewer slack:U0VIEWER", "whole person"),
        ("add sam <@U0SAM>", "role is missing"),
        ("add sam <@U0SAM> opertor", "Did you mean 'operator'"),
        ("add <@U0SAM> operator", "need a name"),
        ("add @sam operator", "plain text"),
        ("add sam <@U0VIEWER> operator", "is viewer's"),
        ("add LEAD <@U0SAM> viewer", "already lead"),
        ("add sam <@U0SAM> <@U0KIM> viewer", "one person at a time"),
        ("add a.b <@U0SAM> viewer", "cannot name a person"),
        ("add sam discord:sam viewer", "not a Discord id"),
        ("change <@U0SAM> viewer", "Nobody"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(home, typed, told):
    with pytest.raises(PinardError, match=told):
        person(home, typed)
    assert home.config_file.read_text() == FILE


def test_an_admin_can_go_once_there_is_another(home):
    person(home, "add kim <@!80351110224678912> admin", DISCORD)
    person(home, "remove lead")
    assert load(home).people["kim"].discord == "80351110224678912"
    assert list(load(home).people) == ["viewer", "ops", "kim"]


def test_slack_keeps_a_mentions_id_only_in_a_command_about_people():
    assert as_typed("person add <@U1> viewer", {"@U1": "Sam"}) == "person add <@U1|Sam> viewer"
    assert as_typed("person <@U1> says so", {"@U1": "Sam"}) == "person @Sam says so"


def test_the_line_that_a_stranger_is_given_adds_them(home):
    stranger = Speaker(surface="slack", user="U0NEW")
    with pytest.raises(Refused) as refusal:
        Directory().identify(stranger).require("operator", "spawn")
    person(home, str(refusal.value).partition("/pinard person ")[2].partition("\n")[0])
    assert load(home).directory().identify(stranger).role == "operator"


def test_a_channel_is_bound_and_unbound(home):
    def bind(channel, vigne):
        command = Bind(id="id", speaker=DISCORD, channel=channel, vigne=vigne)
        return carry_out(home, lambda directory: plan_bind(directory, command))[1].config.chat.discord.bind

    assert bind("123", "API") == {"123": "api"}
    assert bind("123", "off") == {}
    assert bind("456", "api") == {"456": "api"}
    with pytest.raises(PinardError, match="Did you mean 'api'"):
        bind("456", "apo")
    with pytest.raises(PinardError, match="Only a channel"):
        bind("", "api")


def test_a_direct_message_in_slack_cannot_be_bound(home):
    origin = Origin(surface="slack", channel="D0LEAD")
    typed = Command(id="id", speaker=SLACK, origin=origin, answer=None, text="bind api")
    with pytest.raises(PinardError, match="Only a channel"):
        plan_bind(load(home).directory(), command_of(parse_command(typed.text), typed))


@pytest.mark.parametrize(("bind", "told"), [("C01: apo", "mean 'api'"), ("general: api", "not a Slack id")])
def test_a_binding_in_the_file_is_validated(home, bind, told):
    home.config_file.write_text(f"{FILE}chat:\n  slack:\n    bind: {{{bind}}}\n")
    with pytest.raises(ConfigError, match=told):
        load(home)
