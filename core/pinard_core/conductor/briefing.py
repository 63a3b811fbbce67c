"""A conductor's standing prompt: a template, then what the team has written."""

from importlib.resources import files
from pathlib import Path
from string import Template

from pinard_core.config.reading import read_text
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.sessions import Session

_MOST_CHARACTERS = 50_000


def prompt(vignoble: Vignoble, config: Config, conductor: Session) -> str:
    root, templates = vignoble.root, files("pinard_core.conductor") / "templates"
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
