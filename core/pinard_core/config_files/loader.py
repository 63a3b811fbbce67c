"""Reading vignes.yaml into a Config in which nothing is left to work out."""

import os
from pathlib import Path
from typing import NamedTuple

from pinard_core.config import go_home
from pinard_core.config.document import Document, Key
from pinard_core.config.go_credentials import with_settings
from pinard_core.config.reading import read_text
from pinard_core.config.schema import AgentSettings, Config, Vigne
from pinard_core.config.validation import validated
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.checks import check
from pinard_core.config_files.repository import Repository, inspect
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.names import unknown

_INHERITED = (
    "agent",
    "runtime",
    "workspace",
    "branch_prefix",
    "review",
    "permissions",
    "sandbox",
    "auto_merge",
    "circuit_breaker",
    "collisions",
    "incidents",
)
_ADDED = ("allow", "deny", "pass_env", "network", "sandbox_read", "sandbox_write")


class Loaded(NamedTuple):
    config: Config
    warnings: tuple[str, ...]


class _Rules(NamedTuple):
    file: Path | None = None
    text: str = ""


def load(vignoble: Vignoble) -> Config:
    """Read vignes.yaml. Raises one ConfigError that lists every mistake."""
    return load_with_warnings(vignoble).config


def load_with_warnings(vignoble: Vignoble) -> Loaded:
    return resolved(vignoble, Document(vignoble.config_file))


def resolved(vignoble: Vignoble, document: Document) -> Loaded:
    root = vignoble.root
    check(document, root)
    rules = _read_rules(document, root)
    config = validated(document, Config)
    if not config.vignes:
        document.warn(("vignes",), "There are none, so nothing can be spawned. Add `NAME: {path: FOLDER}`.")
    config = config.but(
        agents={name: _located(agent, root) for name, agent in config.agents.items()},
        plugins={name: plugin.located(root) for name, plugin in config.plugins.items()},
        agent_rules=_joined(config.agent_rules, rules.get((), _Rules()).text),
        agent_rules_file=rules.get((), _Rules()).file,
    )
    vignes = {}
    for name, vigne in config.vignes.items():
        key, path = ("vignes", name), _absolute(vigne.path, root)
        branch = _default_branch(document, key, vigne, path)
        vigne = _inheriting(vigne, config, rules.get(key, _Rules()), _notes(root / "vignes" / name))
        _check_confinable(name, vigne)
        vignes[name] = vigne.but(path=path, default_branch=branch)
    config = config.but(vignes=vignes)
    if credentials := go_home.credentials(vignoble.env):
        return Loaded(with_settings(config, credentials), document.warnings + credentials.warnings)
    return Loaded(config, document.warnings)


def _notes(folder: Path) -> str:
    return read_text(path) if (path := folder / "VIGNE.md").is_file() else ""


def _inheriting(vigne: Vigne, top: Config, rules: _Rules, notes: str) -> Vigne:
    given = vigne.model_fields_set
    return vigne.but(
        **{key: getattr(top, key) for key in _INHERITED if key not in given},
        **{key: tuple(dict.fromkeys(getattr(top, key) + getattr(vigne, key))) for key in _ADDED},
        model=vigne.model or (top.model if vigne.agent in ("", top.agent) else ""),
        approvals=vigne.approvals.over(top.approvals),
        reactions=vigne.reactions.over(top.reactions, given),
        scm="gitlab" if vigne.repo and "scm" not in given else vigne.scm,
        agent_rules=_joined(top.agent_rules, vigne.agent_rules, rules.text, notes),
        agent_rules_file=rules.file,
    )


def _check_confinable(name: str, vigne: Vigne) -> None:
    if vigne.sandbox is True and not vigne.confinement:
        raise ConfigError(
            f"The project {name} has `sandbox: true`, which cannot confine `workspace: {vigne.workspace}`. "
            "Take one of them out of vignes.yaml."
        )


def _default_branch(document: Document, key: Key, vigne: Vigne, path: Path) -> str:
    named = vigne.default_branch if "default_branch" in vigne.model_fields_set else ""
    try:
        repository = inspect(path)
    except PinardError as error:
        # Only a warning: one repository that has moved should not stop work on the others.
        document.warn((*key, "path"), str(error))
        return named or Repository().default_branch
    if not repository.branches:
        document.warn((*key, "path"), f"{path} has no commit yet, and agents start from one. Make the first.")
    elif named and named not in repository.branches:
        document.warn((*key, "default_branch"), str(unknown("branch", named, repository.branches)))
    return named or repository.default_branch


def _read_rules(document: Document, root: Path) -> dict[Key, _Rules]:
    """Each rules file, by the key of the section that names it."""
    folders = {key[:-1]: _absolute(path, root) for key, path in document.texts("vignes.*.path")}
    found = {}
    for key, name in document.texts("agent_rules_file", "vignes.*.agent_rules_file"):
        folder = folders.get(key[:-1], root)
        path = _absolute(name, folder)
        try:
            found[key[:-1]] = _Rules(path, read_text(path))
        except ConfigError as error:
            (document.refuse if os.path.isdir(folder) else document.warn)(key, str(error))  # noqa: PTH112
    return found


def _located(agent: AgentSettings, root: Path) -> AgentSettings:
    """Make the program's path absolute: in the agent's workspace, a relative one would name another."""
    if not agent.command or "/" not in agent.command[0]:
        return agent
    # Not resolved: a virtual environment's python is a symlink, and works only under its own name.
    program = root / os.path.expanduser(agent.command[0])  # noqa: PTH111 (Path's raises on an unknown user)
    return agent.but(command=(str(program), *agent.command[1:]))


def _absolute(path: Path | str, base: Path) -> Path:
    return Path(os.path.realpath(base / os.path.expanduser(path)))  # noqa: PTH111


def _joined(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text.strip())
