"""What vignes.yaml may say. After loading, paths are absolute and each vigne has what it inherits."""

import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from pinard_core.config.approvals import Approvals
from pinard_core.config.budgets import Budgets
from pinard_core.config.fleet import Conductors, Grants, Incidents, Retention, ReviewsOrOff
from pinard_core.config.plugins import NotifierSettings, PluginSettings
from pinard_core.config.reactions import Reactions
from pinard_core.config.reminders import Digest, QuietHours, Reminders, TimeZone
from pinard_core.config.sandbox import Network, SandboxMode
from pinard_core.config.section import Argv, Section, Texts, Variable, key_for_each_chat
from pinard_core.config.servers import Dashboard, Listen, Monitoring, Webhooks
from pinard_core.config.watches import WatchSettings
from pinard_core.model.chats import chats
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.names import check_branch
from pinard_core.model.roles import Directory, Person, Role
from pinard_core.model.sessions import Origin
from pinard_core.model.watches import Watch

# Where a person can have an account.
PLATFORMS = (*chats(), "gitlab", "github", "gitea", "linear")
PermissionMode = Literal["ask", "auto-edit", "auto"]


def _email(address: str) -> str:
    if (address := address.strip()) and not re.fullmatch(r"[^\s<>@]+@[^\s<>@]+", address):
        raise ValueError("must be an address alone, such as name@example.com")
    return address


def _branch_prefix(prefix: str) -> str:
    try:
        # With a session's name at its longest.
        check_branch(prefix + "x" * 81)
    except UsageError:
        raise ValueError("Give the start of a branch's name, such as bot/ or feature/ai-") from None
    return prefix


class AgentSettings(Section):
    """Another ACP agent, or what to override in a built-in one."""

    command: Argv = ()
    model: str = ""
    env: dict[str, Variable] = {}
    pass_env: Texts = ()


class Tests(Section):
    shorthand = "command"
    # A shell command, written by whoever owns the file.
    command: str = ""
    timeout_seconds: float = Field(default=1800, gt=0)


class Shared(Section):
    """Keys that may stand at the top, for every vigne, or in one vigne."""

    # Empty: the first supported agent that is installed.
    agent: str = ""
    # Of that agent. Empty: its own choice.
    model: str = ""
    runtime: str = "tmux"
    workspace: str = "worktree"
    # Of a session's branch on a forge server. In the user's repository, it is always under `pinard/`.
    branch_prefix: Annotated[str, AfterValidator(_branch_prefix)] = "pinard/"
    # None: anything where the agent is confined, and elsewhere nothing that runs the project's code.
    permissions: PermissionMode | None = None
    sandbox: SandboxMode = "auto"
    # More hosts and paths for the sandbox. A vigne's are added to those at the top.
    network: Network = ()
    sandbox_read: Texts = ()
    sandbox_write: Texts = ()
    # A session goes to a host that has all of these labels.
    runs_on: Texts = ()
    auto_merge: bool = False
    approvals: Approvals = Approvals()
    # None: a second agent reviews only when someone asks.
    review: ReviewsOrOff = None
    collisions: bool = True
    incidents: Incidents = Incidents()
    circuit_breaker: int = Field(default=5, ge=1)
    # A vigne's are merged into those at the top, key by key.
    reactions: Reactions = Reactions()
    # A vigne's are added to those at the top.
    allow: Texts = ()
    deny: Texts = ()
    pass_env: Texts = ()
    # Loading gathers both keys, from both places, into each vigne's `agent_rules`.
    agent_rules: str = ""
    agent_rules_file: Path | None = None

    @property
    def confinement(self) -> SandboxMode:
        """`sandbox`, except that an outside workspace plugin's folders cannot be confined."""
        return self.workspace in ("worktree", "clone") and self.sandbox


class Vigne(Shared):
    path: Path
    repo: str = ""
    scm: str = "local"
    # Empty: the forge's own, if it has one.
    tracker: str = ""
    # Where that tracker keeps this vigne's issues, if not in `repo`: a Linear team's key, for one.
    tracker_project: str = ""
    default_branch: str = "main"
    monitor_post_merge: bool = True
    tests: Tests = Tests()
    symlinks: Texts = ()
    # Shell commands, run in order in each new workspace.
    post_create: Texts = ()
    # More .gitignore patterns for each workspace, such as for what the tests leave behind.
    ignore: Texts = ()

    def branch_of(self, session: str) -> str:
        """The session's branch on the forge. The local forge has no rules, and merges the workspace's own."""
        return (self.branch_prefix if self.repo else "pinard/") + session


@key_for_each_chat("")
class PersonSettings(Section):
    role: Role
    # The address under which commits credit them.
    email: Annotated[str, AfterValidator(_email)] = ""
    gitlab: str = ""
    github: str = ""
    gitea: str = ""
    linear: str = ""
    # By the name of an outside forge or tracker.
    other_accounts: dict[str, str] = {}
    quiet_hours: QuietHours = ""
    timezone: TimeZone = ""

    @property
    def accounts(self) -> dict[str, str]:
        named = {platform: account for platform in PLATFORMS if (account := getattr(self, platform))}
        return self.other_accounts | named


class ChatSettings(Section):
    channel: str = ""
    # By a channel's id: the vigne that `spawn` means there when it names none.
    bind: dict[str, str] = {}
    # By a channel's id, then by vigne.
    watch: dict[str, dict[str, WatchSettings]] = {}


@key_for_each_chat(ChatSettings())
class Chats(Section):
    """`chat`: the channels of each platform, under its name."""


class Config(Shared):
    gitlab_host: str = ""
    github_host: str = ""
    gitea_host: str = ""
    max_workers: int = Field(default=8, ge=1)
    poll_seconds: float = Field(default=30, gt=0)
    park_seconds: float = Field(default=600, gt=0)
    # How long parking waits for an idle session's background jobs.
    background_seconds: float = Field(default=3600, ge=0)
    stuck_seconds: float = Field(default=900, gt=0)
    # The silence after which a host counts as cut off.
    host_seconds: float = Field(default=30, ge=1)
    agents: dict[str, AgentSettings] = {}
    vignes: Annotated[dict[str, Vigne], BeforeValidator(lambda given: {} if given is None else given)]
    people: dict[str, PersonSettings] = {}
    chat: Chats = Chats()
    desktop: bool = True
    listen: Listen | None = None
    notifiers: dict[str, NotifierSettings] = {}
    reminders: Reminders = Reminders()
    digest: Digest = Digest()
    grants: Grants = Grants()
    budgets: Budgets = Budgets()
    conductors: Conductors | None = None
    dashboard: Dashboard | None = None
    terminal: str = "iterm2"
    webhooks: Webhooks | None = None
    monitoring: Monitoring = Monitoring()
    retention: Retention = Retention()
    plugins: dict[str, PluginSettings] = {}

    def forge_settings(self, vigne: str) -> object:
        """All that a vigne's SCM and tracker are built from, to tell when any of it has changed."""
        return self.gitlab_host, self.github_host, self.gitea_host, self.plugins, self.vignes.get(vigne)

    def vigne(self, name: str) -> Vigne:
        if name not in self.vignes:
            raise ConfigError(f"vignes.yaml no longer has the project '{name}'. Put it back to go on.")
        return self.vignes[name]

    def directory(self) -> Directory:
        people = {
            name: Person(role=p.role, accounts=p.accounts, quiet_hours=p.quiet_hours, timezone=p.timezone)
            for name, p in self.people.items()
        }
        channels = {platform: chat.channel for platform, chat in self.chat if chat.channel}
        watches = tuple(
            Watch(place=Origin(surface=platform, channel=channel), vigne=vigne, **dict(settings))
            for platform, chat in self.chat
            for channel, by_vigne in chat.watch.items()
            for vigne, settings in by_vigne.items()
        )
        return Directory(
            people=people,
            vignes=tuple(self.vignes),
            channels=channels,
            bound={platform: chat.bind for platform, chat in self.chat},
            watches=watches,
            max_workers=self.max_workers,
        )
