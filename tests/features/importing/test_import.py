"""The Go tool's state files, from their text to what a running daemon does and does not do."""

from datetime import UTC, datetime, timedelta

import pytest

from pinard_core.client.records import open_store, saved_records
from pinard_core.config_files.loader import load
from pinard_core.features.importing import daemon as go_import
from pinard_core.features.issues.model.rules import WatchedIssue
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.features.tracking.model import Adoption
from pinard_core.model.errors import ConfigError
from pinard_core.model.sessions import Session
from tests.support.configured_nats import a_vignoble
from tests.support.gitlab import use_gitlab
from tests.support.site import eventually

VIGNES = "vignes:\n  api: {path: api, repo: acme/api}\n  web: {path: web, repo: acme/web}\n"


def leave(root, **files):
    (root / ".state").mkdir(exist_ok=True)
    paths = {root / ".state" / f"{name.replace('_', '-')}.yaml": text for name, text in files.items()}
    for path, text in paths.items():
        path.write_text(text)
    return paths


@pytest.fixture
def vignoble(tmp_path):
    vignoble = a_vignoble(tmp_path, HOME=str(tmp_path))
    vignoble.config_file.write_text(VIGNES)
    return vignoble


def preview(vignoble):
    return go_import.preview(vignoble, load(vignoble), open_store)


def test_each_merge_request_is_taken_over_once_with_its_furthest_cursor(vignoble):
    watched = """\
watched:
    by-run: {project: api, mr: 7, last_note_id: 90, last_pipeline_id: 4, pipeline_fail_count: 1}
    by-name: {project: "", repo: Acme/API, parcelle: v1.2, mr: 7, last_pipeline_id: 5, pipeline_fail_count: 2}
    same-number: {project: web, mr: 7, last_checked: "2026-01-02T03:04:05Z", state: ""}
    none-yet: {project: api, repo: acme/api, mr: 0}
    merged: {project: api, repo: acme/api, mr: 8, state: post_merge}
    repointed: {project: api, repo: acme/old, mr: 9}
"""
    leave(vignoble.root, mr_watcher=watched)
    plan = preview(vignoble)
    assert plan.takeovers == [("api", 7, "v1-2", 90, 5, 2), ("web", 7, "", 0, 0, 0)]
    assert [remark.rpartition(": ")[2] for remark in plan.remarks] == ["acme/old !9.", "api !8."]


def test_an_issue_keeps_what_was_decided_about_it(vignoble):
    statuses = ("spawned", "closed", "seen", "awaiting-approval", "capsule-gated")
    api = "".join(f'    "{n}": {{status: {status}, title: ""}}\n' for n, status in enumerate(statuses, 1))
    leave(
        vignoble.root,
        issue_watcher=f"seen:\n  web: {{}}\n  gone: {{'1': {{status: spawned}}}}\n  api:\n{api}",
    )
    plan = preview(vignoble)
    assert [i.status for i in plan.issues.values()] == ["spawned", "spawned", "waiting", "waiting", "ignored"]
    assert [remark.rpartition(": ")[2] for remark in plan.remarks] == ["api #5.", "gone."]


def test_a_schedule_keeps_its_last_run_and_a_change_of_meaning_is_said(vignoble):
    (vignoble.root / "schedules.yaml").write_text(
        "schedules:\n"
        "- {name: Weekly deps, project: api, cron: 0 9 * * 1, enabled: true}\n"
        "- {name: friday-13, project: api, cron: 0 9 13 * 5, enabled: false}\n"
    )
    runs = 'Weekly deps: 2025-03-03T09:00:07.123456789+01:00\nfriday-13: "0001-01-01T00:00:00Z"\n'
    leave(vignoble.root, scheduler_runs=runs, mr_watcher="", issue_watcher="seen: {}\n")
    plan = preview(vignoble)
    last = datetime(2025, 3, 3, 8, 0, 7, 123456, UTC)
    assert [(s.settled, s.kept_off) for s in plan.schedules.values()] == [(last, False), (None, False)]
    [remark] = plan.remarks
    assert remark.endswith("as in crontab: friday-13.")


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"issue_watcher": 'seen:\n  api:\n    "1": {status: spaw'}, r"issue-watcher.yaml, line 3"),
        ({"mr_watcher": "watched:\n  a: {mr: seven}"}, r"mr-watcher.yaml, line 2: watched.a.mr"),
        ({"scheduler_runs": "deps: yesterday"}, r"scheduler-runs.yaml, line 1: deps"),
    ],
)
def test_a_damaged_file_is_named_and_nothing_is_imported(vignoble, files, said):
    leave(vignoble.root, **{"issue_watcher": "seen: {api: {'1': {status: spawned}}}"} | files)
    with pytest.raises(ConfigError, match=said):
        go_import.carry_out(vignoble, load(vignoble), open_store(vignoble))
    assert not (vignoble.state / "pending").exists()


def test_the_files_are_read_once(vignoble):
    leave(vignoble.root, mr_watcher="watched: {a: {project: api, mr: 1}}")
    go_import.carry_out(vignoble, load(vignoble), open_store(vignoble))
    leave(vignoble.root, mr_watcher="watched: {a: {project: api, mr: 2}}", issue_watcher="{damaged")
    (vignoble.root / "schedules.yaml").write_text("schedules: [{name: new, project: api, cron: '@daily'}]")
    go_import.carry_out(vignoble, load(vignoble), open_store(vignoble))
    assert [adoption.number for adoption in saved_records(vignoble, Adoption)] == [1]
    assert saved_records(vignoble, ScheduleState) == []


async def test_nothing_is_done_again_and_what_is_new_reaches_an_agent(site, gitlab):
    api = use_gitlab(site, gitlab)
    issue = api.open_issue("lead", "Worked on by the Go tool")
    api.push("pinard/api--api-1abcdef", {"a.txt": "a"})
    mr = api.open_merge_request("lead", "pinard/api--api-1abcdef", "Fix it")
    old = api.comment(mr, "lead", "An old remark")
    red = api.run_pipeline(mr, "failed", log="an old failure")
    api.comment(mr, "lead", "Written during the move")
    slot = datetime.now(UTC) - timedelta(hours=2)
    daily = f"cron: {slot.minute} {slot.hour} * * *, timezone: UTC"
    (site.root / "schedules.yaml").write_text(
        "schedules:\n"
        f"- {{name: ran, {daily}, command: touch ran, enabled: true}}\n"
        f"- {{name: silent, {daily}, command: touch silent}}\n"
        f"- {{name: missed, {daily}, command: touch missed, enabled: true}}\n"
    )
    earlier = (slot - timedelta(days=1)).isoformat()
    files = leave(
        site.root,
        scheduler_runs=f"ran: {slot.isoformat()}\nsilent: {earlier}\nmissed: {earlier}\n",
        issue_watcher=f'seen:\n  api:\n    "{issue.iid}": {{status: spawned}}\n',
        mr_watcher=f"watched:\n  api-swe-1: {{project: api, repo: acme/api, parcelle: auth, mr: {mr.iid},"
        f" last_note_id: {old.id}, last_pipeline_id: {red.id}, pipeline_fail_count: 1}}\n",
    )
    listed = (await site.pinard("list-schedules", "--json")).json
    assert [schedule["status"] for schedule in listed] == ["on", "paused", "on"]

    await site.up()
    assert "`pinard schedule resume NAME`: silent." in (site.folder / "up.log").read_text()
    await site.prompted("Written during the move")
    await eventually(lambda: saved_records(site.vignoble, WatchedIssue), "the issue was looked at")
    await eventually((site.root / "missed").exists)
    api.run_pipeline(mr, "failed", log="a new failure")
    await site.prompted("a new failure")

    [session] = site.view.live(Session).values()
    assert (session.parcelle, session.merge_request.failures) == ("auth", 2)
    assert len(site.prompts) == 2
    assert "An old remark" not in site.prompts[0]
    assert not any((site.root / name).exists() for name in ("ran", "silent"))
    assert {path: path.read_text() for path in files} == files
