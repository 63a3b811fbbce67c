"""What vignes.yaml may say. After loading, paths are absolute and each vigne has what it inherits."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from pinard_core.model.record import Record
from pinard_core.model.roles import Directory, Person, Role

PermissionMode = Literal["ask", "auto-edit", "auto"]


class Section(Record):
    # A Discord id is a number to YAML unless it is quoted.
    model_config = Record.model_config | {"extra": "forbid", "coerce_numbers_to_str": True}


class AgentSettings(Section):
    """Another ACP agent, or what to override in a built-in one."""

    command: tuple[str, ...] = ()
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()


class Tests(Section):
    # A shell command, written by whoever owns the file.
    command: str = ""
    timeout_seconds: float = Field(default=1800, gt=0)


class Shared(Section):
    """Keys that may stand at the top, for every vigne, or in one vigne."""

    # Empty: the first supported agent that is installed.
    agent: str = ""
    runtime: str = "tmux"
    workspace: str = "worktree"
    permissions: PermissionMode = "auto-edit"
    auto_merge: bool = False
    circuit_breaker: int = Field(default=5, ge=1)
    # A vigne's are added to those at the top.
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    # Loading gathers both keys, from both places, into each vigne's `agent_rules`.
    agent_rules: str = ""
    agent_rules_file: Path | None = None


class Vigne(Shared):
    path: Path
    repo: str = ""
    scm: str = "local"
    default_branch: str = "main"
    tests: Tests = Tests()
    symlinks: tuple[str, ...] = ()
    # Shell commands, run in order in each new workspace.
    post_create: tuple[str, ...] = ()


class PersonSettings(Section):
    role: Role
    slack: str = ""
    discord: str = ""
    gitlab: str = ""
    github: str = ""


class ChatSettings(Section):
    channel: str = ""


class Chats(Section):
    slack: ChatSettings = ChatSettings()
    discord: ChatSettings = ChatSettings()


class Config(Shared):
    gitlab_host: str = ""
    max_workers: int = Field(default=8, ge=1)
    poll_seconds: float = Field(default=30, gt=0)
    park_seconds: float = Field(default=600, gt=0)
    agents: dict[str, AgentSettings] = {}
    vignes: dict[str, Vigne]
    people: dict[str, PersonSettings] = {}
    chat: Chats = Chats()

    def directory(self) -> Directory:
        people = {
            name: Person(role=person.role, accounts={k: v for k, v in person if k != "role" and v})
            for name, person in self.people.items()
        }
        channels = {platform: chat.channel for platform, chat in self.chat if chat.channel}
        return Directory(
            people=people, vignes=tuple(self.vignes), channels=channels, max_workers=self.max_workers
        )
