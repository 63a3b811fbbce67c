"""schedules.yaml and the command line, with nothing running."""

import json

import pytest
from click.testing import CliRunner

from pinard_core.cli.verbs import Verbs

LISTED = """\
# Nightly jobs
schedules:
  # Keeps us current.
  - name: deps
    project: api
    cron: "0 9 * * 1-5"   # weekdays
    timezone: Europe/Paris
    prompt: Update the dependencies
"""
MAPPED = """\
schedules:
  deps: {project: API, cron: “0 9 * * 1–5”, timezone: europe/paris, prompt: Update the dependencies}
"""


@pytest.fixture
def file(site):
    site.configure()
    return site.root / "schedules.yaml"


@pytest.fixture
def pinard(site, file, monkeypatch):
    monkeypatch.setenv("HOME", str(site.home))

    def run(*words, status=0):
        ran = CliRunner().invoke(Verbs(), [*words, "--vignoble", str(site.root)], catch_exceptions=False)
        assert ran.exit_code == status, ran.output
        return ran

    return run


def listed(pinard, *words):
    return {entry["name"]: entry for entry in json.loads(pinard("schedules", "--json", *words).stdout)}


@pytest.mark.parametrize("text", [LISTED, MAPPED])
@pytest.mark.parametrize("after", ["2027-03-26T07:59:00Z", "2027-03-26T08:59"])
def test_next_runs_have_their_offsets(pinard, file, text, after):
    file.write_text(text)
    runs = listed(pinard, "--after", after, "--count", "2")["deps"]["next"]
    assert runs == ["2027-03-26T09:00:00+01:00", "2027-03-29T09:00:00+02:00"]


async def test_the_default_zone_is_the_machines(site, file):
    file.write_text("schedules: [{name: a, command: 'true', cron: '@daily'}]")
    site.env["TZ"] = "Asia/Tokyo"
    ran = await site.pinard("list-schedules", "--json", "--after", "2027-01-01T00:00Z")
    assert ran.json[0]["next"] == ["2027-01-02T00:00:00+09:00"]


def test_a_file_of_the_go_tool_loads_with_a_warning(pinard, file):
    file.write_text("schedules:\n- {name: sync v1.2, project: api, cron: 5/10 * * * *, poll_new_tag: true}")
    assert "schedules[0].poll_new_tag: This key of the Go tool" in pinard("schedules").stderr
    assert listed(pinard)["sync v1.2"]["next"]


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("0 9", "0 99", "line 6: schedules[0].cron: '0 99 * * 1-5' is not a cron line: its hour"),
        ("Paris", "Pariss", "schedules[0].timezone: There is no time zone 'Europe/Pariss'. Did you mean"),
        ("Europe/Paris", "../../passwd", "schedules[0].timezone: There is no time zone"),
        ("api", "apo", "schedules[0].project: There is no project 'apo'. Did you mean 'api'?"),
        ("prompt", "promt", "schedules[0].promt: There is no key 'promt'. Did you mean 'prompt'?"),
        ("name: deps", "name:\u00a0deps", "line 4: This line has a non-breaking space"),
        ("name: deps", "once: true", "schedules[0].name: This key is required"),
        ("project: api", "once: true", "schedules[0].project: This key is required"),
        ("timezone: Europe/Paris", "enabled: perhaps", "schedules[0].enabled: Expected true or false"),
        ('"0 9 * * 1-5"', "*/5 * * * *", "put quotes around text"),
        ("  # Keeps us current.", "  - {name: deps, project: api, cron: '@daily'}", "is called 'deps' too"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(pinard, file, old, new, told):
    file.write_text(LISTED.replace(old, new))
    said = pinard("schedules", "--json", status=2).stderr
    assert "schedules.yaml" in said
    assert told in said


@pytest.mark.parametrize("text", [LISTED, MAPPED])
def test_edits_leave_the_rest_of_the_file_alone(pinard, file, text):
    file.write_text(text)
    prompt = 'no: "$(x)" # y\n  - z'
    pinard("schedule", "--project", "api", "--name", "007", "--cron", "*/5 * * * *", "--prompt", prompt)
    assert file.read_text().startswith(text)
    assert listed(pinard)["007"]["prompt"] == prompt
    pinard("schedule", "pause", "007")
    assert listed(pinard)["007"]["next"] == []
    assert "Next run" in pinard("schedule", "resume", "007").stdout
    pinard("unschedule", "--name", "007")
    assert file.read_text() == text


@pytest.mark.parametrize("name", ["2027", "true", "1.10"])
def test_a_name_that_yaml_reads_as_a_value_can_be_edited(pinard, file, name):
    file.write_text(f"{MAPPED}  {name}: {{project: api, cron: '@daily'}}\n")
    pinard("schedule", "pause", name)
    assert listed(pinard)[name]["status"] == "paused"
    pinard("schedule", "remove", name)
    assert file.read_text() == MAPPED


def test_pausing_a_schedule_pauses_none_that_borrows_its_settings(pinard, file):
    text = "schedules:\n  - &usual {name: a, project: api, cron: '@daily'}\n  - {<<: *usual, name: b}\n"
    file.write_text(text)
    assert "would change 'b' too" in pinard("schedule", "pause", "a", status=2).stderr
    assert file.read_text() == text
    pinard("schedule", "pause", "b")
    assert [entry["status"] for entry in listed(pinard).values()] == ["on", "paused"]


def test_the_first_schedule_makes_the_file_and_the_last_can_be_removed(pinard):
    for _ in range(2):
        assert listed(pinard) == {}
        pinard("schedule", "add", "tidy", "api", "@daily", "Tidy", "up", "--once")
        assert len(listed(pinard, "--count", "3")["tidy"]["next"]) == 1
        pinard("schedule", "remove", "tidy")


@pytest.mark.parametrize(
    ("words", "told"),
    [
        (["add", "DEPS", "api", "@daily", "Go"], "already"),
        (["add", "a.b", "api", "@daily", "Go"], "cannot name a schedule"),
        (["add", "new", "api", "daily", "Go"], "not a cron line"),
        (["add", "new", "api", "@daily"], "prompt is missing"),
        (["add", "new", "api", "@daily", "Go", "--agent", "pupet"], "Did you mean 'puppet'"),
        (["remove", "dep"], "Did you mean 'deps'"),
    ],
)
def test_a_refused_edit_changes_nothing(pinard, file, words, told):
    file.write_text(LISTED)
    assert told in pinard("schedule", *words, status=2).stderr
    assert file.read_text() == LISTED
