from datetime import UTC, datetime, timedelta

import pytest

from pinard_bot.inbound.verbs.people import code_and_name
from pinard_bot.model.grammar import parse_command
from pinard_core.features.people.model import Claim, Offer, code_digest, plan_claim, tried
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.roles import Directory, Person, Speaker

CODE, NOW = "AB23-CD45-EF67", datetime(2027, 1, 1, tzinfo=UTC)
OFFER = Offer(id="discord", digest=code_digest(CODE), expires_at=NOW + timedelta(minutes=1), name="login")
ON_SLACK = Directory(people={"lead": Person(role="admin", accounts={"slack": "U1"})})


def claim(typed=CODE, user="7"):
    code, name = code_and_name(parse_command(f"claim {typed}").text)
    return Claim(id="id", speaker=Speaker(surface="discord", user=user), code=code, name=name, channel="9")


@pytest.mark.parametrize("typed", [CODE, f"`{CODE}`.", "ab23 cd45 ef67", "AB23–CD45–EF67", "ab23cd45ef67"])
@pytest.mark.parametrize("name", ["", "lead"])
def test_a_code_survives_retyping(typed, name):
    assert tried(OFFER, claim(f"{typed} {name}"), NOW).holder == "7"
    assert claim(f"{typed} {name}").name == name


@pytest.mark.parametrize(
    ("offer", "told"),
    [
        (None, "No code"),
        (OFFER.but(outcome="done"), "been used"),
        (OFFER.but(expires_at=NOW), "expired"),
        (OFFER.but(holder="8"), "Someone else"),
    ],
)
def test_the_right_code_is_refused_once_used_or_expired(offer, told):
    with pytest.raises(Refused, match=told):
        tried(offer, claim(), NOW)


def test_five_guesses_shut_out_their_maker_and_fifty_everyone():
    offer = OFFER
    for user in "0123456789":
        assert tried(offer, claim(user="owner"), NOW).holder == "owner"
        for _ in range(5):
            offer = tried(offer, claim("nonsense", user), NOW)
        with pytest.raises(Refused, match="too many"):
            tried(offer, claim(user=user), NOW)
    with pytest.raises(Refused, match="too many"):
        tried(offer, claim(user="owner"), NOW)


def test_the_first_admin_gives_the_platform_its_channel():
    assert plan_claim(Directory(), OFFER, claim()).edits == {
        ("people", "login"): {"role": "admin", "discord": "7"},
        ("chat", "discord", "channel"): "9",
    }


def test_a_listed_account_is_promoted_and_a_set_channel_stays():
    people = ON_SLACK.people | {"kim": Person(role="viewer", accounts={"discord": "7"})}
    plan = plan_claim(Directory(people=people, channels={"discord": "1"}), OFFER, claim())
    assert plan.edits == {("people", "kim", "role"): "admin", ("people", "kim", "discord"): "7"}


def test_a_second_platform_asks_whose_account_it_is():
    with pytest.raises(UsageError, match="Are you lead"):
        plan_claim(ON_SLACK, OFFER, claim())
    assert plan_claim(ON_SLACK, OFFER, claim(f"{CODE} Lead")).edits["people", "lead", "discord"] == "7"
    assert ("people", "kim") in plan_claim(ON_SLACK, OFFER, claim(f"{CODE} kim")).edits


def test_nobody_loses_their_account_to_a_claim():
    directory = Directory(people={"login": Person(role="admin", accounts={"discord": "8"})})
    assert ("people", "login-2") in plan_claim(directory, OFFER, claim()).edits
    with pytest.raises(Refused, match="another Discord account"):
        plan_claim(directory, OFFER, claim(f"{CODE} login"))
