"""A conductor as a session: its record, and the settings that its worker runs with."""

from datetime import datetime
from pathlib import Path

from pinard_core.config.schema import AgentSettings, Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.conductors import REGISSEUR, conductor_name
from pinard_core.model.sessions import Origin, Session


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
        task=f"Maître of {parcelle}" if maitre else f"Régisseur of {vignoble.name}",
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
    """In the place of a vigne's. Nothing that workers are allowed carries over."""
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
