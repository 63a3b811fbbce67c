"""What the Go tool's state comes to in our records. It does no I/O."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, NamedTuple

from pinard_core.config.schedule import Schedule
from pinard_core.config.schema import Config
from pinard_core.config.trackers import Tracked
from pinard_core.features.importing.go_state import GoState, Seen, Watched
from pinard_core.features.issues.model.rules import Status, WatchedIssue
from pinard_core.features.schedules.model import ScheduleState
from pinard_core.model.names import slug
from pinard_core.model.record import Stored
from pinard_core.model.text import clip, plural

# The Go tool held back an issue with any other status, for a reason that we cannot judge.
_STATUSES: dict[str, Status] = {
    "spawned": "spawned",
    "closed": "spawned",
    "seen": "waiting",
    "awaiting-approval": "waiting",
}
_MOST_NAMED = 20


class Takeover(NamedTuple):
    vigne: str
    number: int
    parcelle: str
    last_note: int
    last_pipeline: int
    failures: int


@dataclass
class Plan:
    schedules: dict[str, ScheduleState] = field(default_factory=dict)
    issues: dict[str, WatchedIssue] = field(default_factory=dict)
    takeovers: list[Takeover] = field(default_factory=list)
    # What a person should know: whatever is left out, or will not go on as before.
    remarks: list[str] = field(default_factory=list)

    @property
    def summary(self) -> str:
        return (
            f"Imported the Go tool's state: {plural(len(self.takeovers), 'merge request')}, "
            f"{plural(len(self.issues), 'issue')} and {plural(len(self.schedules), 'schedule')}."
        )

    def remark(self, names: Iterable[str], what: str) -> None:
        if named := [clip(name, 100) for name in dict.fromkeys(names)]:
            more = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
            self.remarks.append(f"{what}: {', '.join(named[:_MOST_NAMED])}{more}.")


def plan(state: GoState, config: Config, schedules: list[Schedule], now: datetime) -> Plan:
    made = Plan()
    _plan_schedules(made, schedules, state.last_runs, now)
    _plan_issues(made, state.issues, config)
    _plan_takeovers(made, [entry for entry in state.watched.values() if entry.mr], config)
    return made


def _plan_schedules(
    made: Plan, schedules: list[Schedule], last_runs: dict[str, datetime | None], now: datetime
) -> None:
    for schedule in schedules:
        last = last_runs.get(schedule.name)
        # Go writes "never" as the year 1.
        last = min(last, now) if last and last.year > 1 else None
        made.schedules[schedule.id] = ScheduleState(
            id=schedule.id, name=schedule.name, settled=last, last_run=last, kept_off=schedule.enabled is None
        )
    made.remark(
        (schedule.name for schedule in schedules if schedule.enabled is None),
        "These schedules have no `enabled` key, so they stay off, as in the Go tool, until you run "
        "`pinard schedule resume NAME`",
    )
    made.remark(
        (schedule.name for schedule in schedules if _names_both_days(schedule.timetable.cron)),
        "These schedules name a day of the month and a weekday. The Go tool needed both, and now either "
        "one is enough, as in crontab",
    )


def _names_both_days(cron: str) -> bool:
    days = cron.split()[2::2]
    return len(days) == 2 and not any(day.startswith("*") for day in days)


def _plan_issues(made: Plan, issues: dict[str, dict[int, Seen]], config: Config) -> None:
    # The Go tool knew only a forge's own issues.
    repos = {
        name: Tracked(vigne.scm, vigne.repo, apart=False).key
        for name, vigne in config.vignes.items()
        if vigne.repo
    }
    held = []
    for vigne in filter(repos.__contains__, issues):
        for number, seen in issues[vigne].items():
            status = _STATUSES.get(seen.status, "ignored")
            record = WatchedIssue.imported(repos[vigne], number, spawned=False).but(status=status)
            # Two vignes can share a repository.
            if status == "spawned" or record.id not in made.issues:
                made.issues[record.id] = record
            if status == "ignored":
                held.append(f"{vigne} #{number}")
    made.remark(held, "These issues were held back, and stay so until you spawn them or assign them again")
    made.remark(
        (vigne for vigne in issues if vigne not in repos),
        "The issues of these projects are left out, as vignes.yaml has no `repo` for them",
    )


def _plan_takeovers(made: Plan, watched: list[Watched], config: Config) -> None:
    found: dict[tuple[str, int], list[Watched]] = {}
    homeless = []
    for entry in watched:
        if vigne := next(_vignes_of(entry, config), ""):
            # The Go tool can have one merge request under two keys.
            found.setdefault((vigne, entry.mr), []).append(entry)
        else:
            homeless.append(f"{entry.repo or entry.project} !{entry.mr}")
    merged = [key for key, entries in found.items() if any(e.state == "post_merge" for e in entries)]
    made.takeovers = [_takeover(*key, entries) for key, entries in found.items() if key not in merged]
    made.remark(homeless, "These merge requests are left out, as no vigne has their `repo`")
    made.remark(
        (f"{vigne} !{number}" for vigne, number in merged),
        "These merge requests are merged already, and the pipelines that follow are not watched",
    )


def _vignes_of(entry: Watched, config: Config) -> Iterator[str]:
    """The vignes that have the entry's repository. Its own may have been renamed or pointed at another."""
    for name in (entry.project, *config.vignes):
        repo = config.vignes[name].repo if name in config.vignes else ""
        if repo and (repo.lower() == entry.repo.lower() if entry.repo else name == entry.project):
            yield name


def _takeover(vigne: str, number: int, entries: list[Watched]) -> Takeover:
    newest = max(entries, key=lambda entry: entry.last_pipeline_id)
    parcelle = next((slug(entry.parcelle) for entry in entries if entry.parcelle), "")
    last_note = max(entry.last_note_id for entry in entries)
    return Takeover(vigne, number, parcelle, last_note, newest.last_pipeline_id, newest.pipeline_fail_count)


class Imported(Stored):
    """The Go tool's state has been taken over, and is never read again."""

    table: ClassVar[str] = "imports"

    id: str = "go"
    report: str
