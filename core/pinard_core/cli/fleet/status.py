"""`pinard status`."""

from collections.abc import Mapping
from datetime import datetime

from pinard_core.cli.call import Call
from pinard_core.client.identity import connect_as_user
from pinard_core.client.output import say, say_json, table
from pinard_core.client.reading import Reading, read
from pinard_core.config.vignoble import Vignoble
from pinard_core.features.freeze.model import Freeze
from pinard_core.model.record import utc_now
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline
from pinard_core.supervisor import pids
from pinard_core.system import disk_space
from pinard_core.system.local_user import speaker


async def status(call: Call) -> None:
    """List the sessions, oldest first, then Pinard's own processes and anything that is wrong."""
    vignoble = call.vignoble
    reading = await read(vignoble, Session, ended_too=call.request.all)
    processes, problems = pids.running(vignoble), _problems(vignoble, reading)
    sessions = [session for session in reading.records if not session.conducts]
    if call.request.whose:
        me = await _my_name(vignoble)
        sessions = [session for session in sessions if session.started_by == me]
    conductors = [session for session in reading.records if session.conducts]
    if call.request.json:
        say_json(
            {
                "vignoble": vignoble.name,
                "sessions": [*map(_entry, sessions)],
                "conductors": [*map(_conductor_entry, conductors)],
                "processes": processes,
                "problems": problems,
                "freezes": [*map(_freeze_entry, reading.freezes)],
            }
        )
        return
    for freeze in reading.freezes:
        say(f"Frozen: {freeze.sentence}\n")
    say(_listing(sessions, utc_now()))
    if conductors:
        say("\n" + table([("CONDUCTOR", "STATUS", ""), *((c.id, c.status, c.detail) for c in conductors)]))
    say(f"\n{vignoble.name} runs on another machine." if vignoble.joined else f"\n{_running(processes)}")
    for problem in problems:
        say(f"Problem with the {problem['component']}: {problem['text']}")


async def _my_name(vignoble: Vignoble) -> str:
    """The name that the daemon gives the user: on a laptop that of its credential, and else their login."""
    if not vignoble.joined:
        return speaker().user
    async with connect_as_user(vignoble) as client:
        return client.holder.name if client.holder else speaker().user


def _problems(vignoble: Vignoble, reading: Reading[Session]) -> list[dict[str, str]]:
    found = [(health.component, text) for health in reading.health for text in health.problems.values()]
    outage = [("bus", reading.outage)] if reading.outage else []
    # Asked here, as on a full disk the bus may not be able to keep the daemon's own word of it.
    if lack := "" if vignoble.joined else disk_space.lack(vignoble.state):
        found = [("disk", lack), *(problem for problem in found if problem[1] != lack)]
    return [{"component": component, "text": text} for component, text in outage + found]


def _entry(session: Session) -> dict[str, object]:
    """Programs rely on these keys: add to them, and never change one."""
    seen = session.merge_request.seen if session.merge_request else None
    return {
        "id": session.id,
        "state": session.state,
        "reason": session.reason,
        "status": session.status,
        "branch": session.branch,
        "workspace": session.workspace,
        "worker_pid": session.worker_pid,
        "host": session.host or None,
        "vigne": session.vigne,
        "parcelle": session.parcelle,
        "agent": session.agent,
        "model": session.model or None,
        "usage": {"tokens": session.usage.tokens, "usd": session.usage.usd},
        "progress": session.progress or None,
        "title": session.title,
        "detail": _detail(session),
        "started_by": session.started_by,
        "created_at": session.created_at.isoformat(),
        "saved_ref": session.saved_ref or None,
        "issue": session.issue,
        "issue_url": session.issue_url or None,
        "schedule": session.schedule or None,
        "merge_request": seen
        and {
            "number": seen.number,
            "url": seen.url or None,
            "state": seen.state,
            "head": seen.head,
            "checks": seen.pipeline.checks,
            "stale": session.stale,
        },
    }


def _conductor_entry(conductor: Session) -> dict[str, object]:
    entry = _entry(conductor)
    keys = ("id", "state", "reason", "status", "detail", "workspace", "worker_pid", "agent", "model", "usage")
    parcelle = conductor.parcelle if conductor.post == "maitre" else None
    return {key: entry[key] for key in keys} | {"post": conductor.post, "parcelle": parcelle}


def _freeze_entry(freeze: Freeze) -> dict[str, object]:
    return {"vigne": freeze.vigne or None, "by": freeze.by, "since": freeze.created_at.isoformat()}


def _listing(sessions: list[Session], now: datetime) -> str:
    if not sessions:
        return "No sessions. Start one with `pinard spawn PROJECT TASK`."
    rows = [(s.id, _label(s), _age(s.created_at, now), s.started_by, headline(s.title, 60)) for s in sessions]
    details = [f"\n{session.id}: {detail}" for session in sessions if (detail := _detail(session))]
    return "\n".join([table([("SESSION", "STATUS", "AGE", "BY", "TASK"), *rows]), *details])


def _detail(session: Session) -> str:
    return " ".join(session.holds.values()) if session.status == "waiting" else session.detail


def _label(session: Session) -> str:
    return f"{session.status} (stale)" if session.stale else session.status


def _age(start: datetime, now: datetime) -> str:
    seconds = max(0, int((now - start).total_seconds()))
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"


def _running(processes: Mapping[str, int | None]) -> str:
    listed = ", ".join(f"{name} (pid {pid})" for name, pid in processes.items() if pid)
    daemon = "" if processes.get("daemon") else " The daemon is not running on this machine."
    return f"Running: {listed or 'nothing'}.{daemon}"
