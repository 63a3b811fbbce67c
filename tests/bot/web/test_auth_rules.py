"""Whose requests the dashboard takes, and where it listens."""

from datetime import timedelta

import pytest
from pydantic import ValidationError

from pinard_bot.web.access.auth import objection
from pinard_core.bus.sign_in import Holder, Pass, Whereabouts
from pinard_core.config.servers import Dashboard
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Directory, Person, Role, Speaker

WHERE = Whereabouts(url="https://pinard.example", direct_url="http://127.0.0.1:7470")
HERE = "127.0.0.1:7470"
ANA = Holder(name="ana", account=Speaker(surface="slack", user="U1"))


@pytest.mark.parametrize(
    ("headers", "may_read", "may_act"),
    [
        ({"host": HERE}, True, False),
        ({"host": HERE, "origin": f"http://{HERE}"}, True, True),
        ({"host": "localhost:9000", "origin": "http://localhost:9000"}, True, True),
        ({"host": "pinard.example", "origin": "https://pinard.example"}, True, True),
        ({"host": HERE, "origin": "https://pinard.example"}, True, True),
        ({"host": HERE, "sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, True, False),
        ({"host": HERE, "sec-fetch-site": "same-site", "sec-fetch-dest": "script"}, False, False),
        ({"host": "pinard.example", "origin": "http://pinard.example"}, False, False),
        ({"host": HERE, "origin": "http://127.0.0.1:3000"}, False, False),
        ({"host": HERE, "origin": "null"}, False, False),
        ({"host": "other.example", "origin": "http://other.example"}, False, False),
        ({"host": "localhost.other.example"}, False, False),
        ({}, False, False),
    ],
)
def test_host_and_origin(headers, may_read, may_act):
    assert (not objection(WHERE, headers, reads_only=True)) == may_read
    assert (not objection(WHERE, headers, reads_only=False)) == may_act


def directory(name="ana", account="U1"):
    return Directory(people={name: Person(role=Role.VIEWER, accounts={"slack": account})})


def test_a_sign_in_lapses_with_time_or_with_the_account_that_asked_for_it():
    now = utc_now()
    signed_in = Pass(id="1", holder=ANA, expires_at=now + timedelta(minutes=1))
    assert signed_in.holds(directory(), now)
    assert not signed_in.holds(directory(), signed_in.expires_at)
    assert not signed_in.holds(directory(account="U2"), now)
    assert not signed_in.holds(directory(name="bob"), now)


def test_a_url_is_read_as_browsers_write_it():
    assert Dashboard(url=" HTTPS://Pinard.Example:443/").url == "https://pinard.example"
    assert Dashboard(bind="[::]", url="http://box:7470").direct_url(7470) == "http://[::1]:7470"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [({"url": "https://example.com/pinard"}, "no path"), ({"bind": "0.0.0.0"}, "also give url")],
)
def test_settings_that_cannot_work_are_refused(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        Dashboard(**settings)
