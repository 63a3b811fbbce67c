"""What an outside plugin says about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.section import Section
from pinard_core.config.vignoble import Vignoble
from pinard_core.plugins.protocols.notifier import Notifier
from pinard_core.plugins.protocols.runtime import Runtime
from pinard_core.plugins.protocols.scm import Scm, ScmContext
from pinard_core.plugins.protocols.terminal import Terminal
from pinard_core.plugins.protocols.tracker import Tracker
from pinard_core.plugins.protocols.workspace import Workspace, WorkspaceContext

# Raised only by a change that breaks plugins written for the one before.
API = 1

Options = TypeVar("Options", bound=Section)


@dataclass(frozen=True, kw_only=True)
class Plugin(Generic[Options]):
    # The number that it was written for, as a literal.
    api: int
    description: str
    # Its keys in vignes.yaml.
    options: type[Section] = Section
    # Given the options and the vignoble's variables, raises ConfigError if it cannot run on this machine.
    check: Callable[[Options, Mapping[str, str]], None] = lambda options, env: None

    # What builds it, for each slot that it fills.
    agent: Callable[[Options], AgentProfile] | None = None
    runtime: Callable[[Vignoble, Options], Runtime] | None = None
    workspace: Callable[[WorkspaceContext, Options], Workspace] | None = None
    scm: Callable[[ScmContext, Options], Scm] | None = None
    tracker: Callable[[ScmContext, Options], Tracker] | None = None
    notifier: Callable[[Mapping[str, str], Options], Notifier] | None = None
    terminal: Callable[[Vignoble, Options], Terminal] | None = None
