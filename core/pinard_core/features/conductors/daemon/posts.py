"""A conductor as a session: its record, its standing prompt, and the settings that its worker runs with."""

from datetime import datetime
from importlib.resources import files
from pathlib import Path
from string import Template

from pinard_core.config.reading import read_text
from pinard_core.config.schema import AgentSettings, Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.sessions import REGISSEUR, Origin, Session, conductor_name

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
