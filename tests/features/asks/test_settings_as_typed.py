from datetime import datetime

import pytest

from pinard_core.config.document import Document
from pinard_core.config.reminders import reachable
from pinard_core.config.schema import Config
from pinard_core.config.validation import validated
from pinard_core.model.errors import ConfigError
from pinard_core.model.roles import Person


def read(text):
    return validated(Document("vignes.yaml", f"vignes:\n{text}\n".encode()), Config)


def person(line):
    return read(f"people:\n  dev:\n    role: operator\n    {line}").directory().people["dev"]


@pytest.mark.parametrize(
    "typed",
    [
        *("22:00-07:00", "22:00 – 7:00", "22-7", "2200-0700", "22.00—07.00", "22h-7h", "22h00 - 07h00"),
        *("10pm-7am", "10 p.m. to 7 a.m.", "From 10:00\u202fPM until 7:00 AM", "“22:00-07:00”"),
        *("22:00:00-07:00:00", "10pm-07:00"),
    ],
)
def test_quiet_hours_are_read_as_people_write_them(typed):
    assert person(f"quiet_hours: {typed}").quiet_hours == "22:00-07:00"


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("quiet_hours: midnight to noon", "00:00-12:00"),
        ("quiet_hours: 12am-12:30pm", "00:00-12:30"),
        ("quiet_hours: 18-24", "18:00-00:00"),
        ("quiet_hours: off", ""),
        ("timezone: europe/paris", "Europe/Paris"),
        ("timezone: America / New York", "America/New_York"),
        ("timezone: new york", "America/New_York"),
        ("timezone: utc", "UTC"),
    ],
)
def test_other_spellings(line, value):
    assert getattr(person(line), line.partition(":")[0]) == value


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("quiet_hours: 10-7", "morning or evening"),
        ("quiet_hours: 7-9pm", "morning or evening"),
        ("quiet_hours: 22:00", "two times of day"),
        ("quiet_hours: 25:00-07:00", "two times of day"),
        ("quiet_hours: 22pm-7am", "two times of day"),
        ("quiet_hours: 22:00-07:00 CET", "two times of day"),
        ("quiet_hours: 0-24", "another time"),
        ("timezone: UTC+2", "summer time"),
        ("timezone: EST", "summer time"),
        ("timezone: Europe/Pariss", "Did you mean 'Europe/Paris'"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line_and_cause(line, cause):
    with pytest.raises(ConfigError, match=rf"line 5: people\.dev\.{line.partition(':')[0]}: .*{cause}"):
        person(line)


def test_times_have_defaults_and_can_be_off():
    def times(text):
        return list(read(f"reminders: {text}").reminders.model_dump().values())

    assert times("") == [900, 3600, 14400]
    assert times("{repeat_seconds: Off, escalate_seconds: 60, expire_seconds: never}") == [0, 60, 0]
    assert times("off") == [0, 0, 0]
    for wrong in ("-1", "15m", "1e30"):
        with pytest.raises(ConfigError, match=r"reminders\.repeat_seconds"):
            times(f"{{repeat_seconds: {wrong}}}")


@pytest.mark.parametrize(
    ("hours", "at", "then"),
    [
        ("22:00-07:00", "2030-01-07T21:59+01", "2030-01-07T21:59+01"),
        ("22:00-07:00", "2030-01-07T22:00+01", "2030-01-08T07:00+01"),
        ("22:00-07:00", "2030-01-08T07:00+01", "2030-01-08T07:00+01"),
        ("22:00-07:00", "2030-03-30T23:00+01", "2030-03-31T07:00+02"),
        ("22:00-02:30", "2030-03-31T01:00+01", "2030-03-31T03:30+02"),
        ("22:00-02:30", "2030-10-27T02:15+01", "2030-10-27T02:30+01"),
    ],
)
def test_quiet_hours_follow_the_persons_clock(hours, at, then):
    sleeper = Person(role="operator", quiet_hours=hours, timezone="Europe/Paris")
    assert (
        reachable(sleeper, datetime.fromisoformat(at)).timestamp() == datetime.fromisoformat(then).timestamp()
    )
