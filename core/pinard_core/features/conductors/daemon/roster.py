"""Keeps the conductors that the configuration calls for, and no others. Each is a session, with a standing
prompt and settings of its own.
"""

from datetime import datetime
from importlib.resources import files
from pathlib import Path
from string import Template

from pinard_core.config.reading import read_text
from pinard_core.config.schema import AgentSettings, Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.daemon.reconcile import reconcile
from pinard_core.features.conductors.model.news import PendingNews
from pinard_core.features.sessions.daemon import sessions
from pinard_core.model.errors import ConfigError
from pinard_core.model.lifecycle import Trigger, allows, awake
from pinard_core.model.roles import Directory
from pinard_core.model.sessions import (
    NO_PARCELLE,
    REGISSEUR,
    Origin,
    Session,
    State,
    conductor_name,
    workers_in,
)
from pinard_core.store.change import Change

_MOST_CHARACTERS = 50_000


def prompt(vignoble: Vignoble, config: Config, conductor: Session) -> str:
    root, templates = vignoble.root, files("pinard_core.features.conductors") / "templates"
    text = "\n".join((templates / f"{name}.md").read_text("utf-8") for name in (conductor.post, "common"))
    vignes = "\n".join(
        f"- {name}: {vigne.repo or 'a local repository'}, default branch {vigne.default_branch}"
        for name, vigne in config.vignes.items()
    )
    notes = {
        "The team's instructions to conductors": root / "PINARD.md",
        "About this vignoble": root / "VIGNOBLE.md",
        **{f"Notes on {name}": root / "vignes" / name / "VIGNE.md" for name in config.vignes},
    }
    return "\n".join(
        [
            Template(text).substitute(vignoble=vignoble.name, parcelle=conductor.parcelle, vignes=vignes),
            *(f"# {title}\n\n{note}\n" for title, path in notes.items() if (note := _note(path))),
        ]
    )


def _note(path: Path) -> str:
    text = read_text(path).strip() if path.is_file() else ""
    if len(text) > _MOST_CHARACTERS:
        raise ConfigError(f"{path} is over a conductor's limit of {_MOST_CHARACTERS} characters. Shorten it.")
    return text


def driver(config: Config) -> tuple[str, str]:
    """The conductors' agent and model. An empty agent is chosen when its worker starts."""
    assert config.conductors
    agent = config.conductors.agent or config.agent
    return agent, config.conductors.model or config.agents.get(agent, AgentSettings()).model


def folder(vignoble: Vignoble, name: str) -> Path:
    return vignoble.workspaces(vignoble.root) / "conductors" / name


def draft(vignoble: Vignoble, config: Config, parcelle: str, now: datetime) -> Session:
    name, (agent, model) = conductor_name(parcelle), driver(config)
    maitre = name != REGISSEUR
    return Session(
        id=name,
        vignoble=vignoble.name,
        post="maitre" if maitre else "regisseur",
        parcelle=parcelle,
        vigne="",
        task=f"Conductor of {parcelle}" if maitre else f"Conductor of {vignoble.name}",
        agent=agent,
        model=model,
        branch="",
        target="",
        workspace=str(folder(vignoble, name)),
        started_by="pinard",
        origin=Origin(surface="daemon"),
        created_at=now,
        since=now,
        queued_at=now,
    )


def settings(config: Config, conductor: Session, prompt: str) -> Vigne:
    """A conductor's settings, in place of a vigne's. Nothing that workers are allowed carries over."""
    return Vigne(
        path=Path(conductor.workspace),
        runtime=config.runtime,
        permissions="ask",
        # One that began unconfined goes on so, with its conversation.
        sandbox=conductor.sandboxed,
        network=config.network,
        sandbox_read=config.sandbox_read,
        sandbox_write=config.sandbox_write,
        deny=config.deny,
        pass_env=config.pass_env,
        agent_rules=prompt,
    )


def _appoint(daemon: Daemon, change: Change, parcelle: str) -> None:
    if not (known := change.get(Session, conductor_name(parcelle))):
        change.save(draft(daemon.vignoble, daemon.config, parcelle, change.now))
    # One that a person killed stays away until it is restored.
    elif known.state is State.DONE:
        # It hears nothing from before `created_at`.
        known = known.but(created_at=change.now, workspace=str(folder(daemon.vignoble, known.id)))
        sessions.move(change, known, Trigger.RESTORE)
        change.save(PendingNews(id=known.id))


def _wanted(daemon: Daemon, change: Change, parcelle: str) -> bool:
    if not (settings := daemon.config.conductors):
        return False
    profile = (change.get(Directory, Directory().id) or Directory()).parcelles.get(parcelle)
    return parcelle == NO_PARCELLE or (settings.maitres and not (profile and profile.archived))


def keep_roster(daemon: Daemon, change: Change) -> None:
    parcelles = {session.parcelle for session in workers_in(change.live(Session)).values()}
    for parcelle in (NO_PARCELLE, *sorted(parcelles)):
        if _wanted(daemon, change, parcelle):
            _appoint(daemon, change, parcelle)
    for conductor in change.live(Session).values():
        if conductor.conducts and not conductor.ending:
            if _wanted(daemon, change, conductor.parcelle):
                _follow_settings(daemon, change, conductor)
            else:
                sessions.end(change, conductor, "finished")


def _follow_settings(daemon: Daemon, change: Change, conductor: Session) -> None:
    agent, model = driver(daemon.config)
    changed = conductor.but(agent=agent or conductor.agent, model=model)
    if changed == conductor:
        return
    changed = changed.but(grants=())
    if awake(changed):
        sessions.move(change, changed, Trigger.RECOVER, reason="handoff")
    elif changed.state is State.STUCK and allows(changed, Trigger.WAKE):
        sessions.wake(change, changed)
    else:
        sessions.save(change, changed)


DUTY = Duty(reconcile(keep_roster, lambda record: isinstance(record, Session | Directory)))
