"""What vignes.yaml may say. After loading, paths are absolute and each vigne has what it inherits.

The text under each key is its row in docs/configuration.md, which `python -m tests.pinned.interfaces` writes.
It ends with "Default: …" where the value in the code would not tell a reader what happens.
"""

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
    """A program that speaks the Agent Client Protocol. One string is split into words as a shell would.
    Default: a built-in agent's own."""
    model: str = ""
    """The agent's model, unless the project or the spawn names one. Default: the agent's own choice."""
    env: dict[str, Variable] = {}
    """Variables to set for the agent. Keep secrets in `.env`, and name them in `pass_env`."""
    pass_env: Texts = ()
    """More variables that this agent gets, such as its API key."""


class Tests(Section):
    shorthand = "command"
    command: str = ""
    """A shell command. It passes if it exits with 0."""
    timeout_seconds: float = Field(default=1800, gt=0)
    """How long one run may take."""


class Shared(Section):
    """Keys that may stand at the top, for every vigne, or in one vigne."""

    agent: str = ""
    """A [built-in agent](agents.md), or a name under `agents`. Default: the first one installed."""
    model: str = ""
    """The model, as that agent names it. Default: the agent's own choice."""
    runtime: str = "tmux"
    """Where a worker runs: `tmux`, or `process`, which has no pane to type in."""
    workspace: str = "worktree"
    """`worktree` gives each session a git worktree, and `clone` a clone that shares no refs. A confined
    session [always has a clone](workspaces.md)."""
    branch_prefix: Annotated[str, AfterValidator(_branch_prefix)] = "pinard/"
    """The start of each [branch's name](pushing.md#the-branch) on a forge server. In your own repository, the
    branch is always under `pinard/`."""
    permissions: PermissionMode | None = None
    """[What an agent may do unasked](permissions.md): `ask`, `auto-edit` or `auto`. Default: anything if
    confined, else nothing that runs the project's code."""
    sandbox: SandboxMode = "auto"
    """Whether agents are [confined](sandbox.md): `auto`, `true`, `false` or `outer`."""
    network: Network = ()
    """More [hosts](sandbox.md#the-network) that a confined agent may reach."""
    sandbox_read: Texts = ()
    """More [paths](sandbox.md#files) that a confined agent may read."""
    sandbox_write: Texts = ()
    """More paths that a confined agent may write."""
    runs_on: Texts = ()
    """Labels that a [host](hosts.md#placement) must have to run the sessions. Default: anywhere."""
    auto_merge: bool = False
    """Merge once an approver has approved on the forge server. It has no effect with `scm: local`."""
    approvals: Approvals = Approvals()
    """[Who must approve](merge-requests.md#approvals) a merge. A project's are merged with the top's, key by
    key."""
    review: ReviewsOrOff = None
    """The [second agent](reviews.md) that reviews each green commit: `true`, its name, or `{agent, model,
    timeout_seconds}`. Default: only on request."""
    collisions: bool = True
    """Whether Pinard notices [changes that conflict](merge-requests.md#incidents) with each other."""
    incidents: Incidents = Incidents()
    """Whether a failure that several sessions share becomes one [incident](merge-requests.md#incidents).
    Default: on."""
    circuit_breaker: int = Field(default=5, ge=1)
    """How many failed pipelines in a row go back to the agent before a person is asked."""
    reactions: Reactions = Reactions()
    """[What follows from each event](merge-requests.md#reactions). A project's are merged with the top's, key
    by key."""
    allow: Texts = ()
    """[Patterns](permissions.md#patterns) for what an agent may do unasked."""
    deny: Texts = ()
    """Patterns for what an agent is refused."""
    pass_env: Texts = ()
    """Variables that agents, tests and `post_create` get, as names or patterns such as `AWS_*`. Pinard's own
    tokens are never passed."""
    # Loading gathers both keys, from both places, into each vigne's `agent_rules`.
    agent_rules: str = ""
    """Text for the agent's prompt. The installation's `vignes/NAME/VIGNE.md` is added to it."""
    agent_rules_file: Path | None = None
    """A file of more such text. In a project, it is relative to the project's `path`."""

    @property
    def confinement(self) -> SandboxMode:
        """`sandbox`, except that an outside workspace plugin's folders cannot be confined."""
        return self.workspace in ("worktree", "clone") and self.sandbox


class Vigne(Shared):
    path: Path
    """The top folder of a git repository."""
    repo: str = ""
    """The project's `group/name` on a forge server."""
    scm: str = "local"
    """Where work is merged: `local`, on this machine, or `gitlab`, `github` or `gitea`. Default: `local`, or
    `gitlab` with a `repo`."""
    tracker: str = ""
    """Where [issues](issues.md) come from: a forge's name, or [`linear`](forges.md#linear). Default: the
    forge's own."""
    tracker_project: str = ""
    """Where that tracker keeps the project's issues, such as a Linear team's key. Default: as `repo`."""
    default_branch: str = "main"
    """Where work starts, and is merged. Default: see below."""
    monitor_post_merge: bool = True
    """After a [merge](merge-requests.md), keep the session until the pipelines that follow have ended, and
    send it their failures."""
    tests: Tests = Tests()
    """A shell command, or the keys below. With `scm: local`, Pinard runs it on the merged result. On every
    forge, it also [tries new tests](new-tests.md) with it. Default: no checks."""
    symlinks: Texts = ()
    """Untracked paths in the repository, such as `.env`, to link into each workspace. A link that would [test
    your own checkout](projects.md#checks-test-the-change) is refused."""
    post_create: Texts = ()
    """Shell commands, run in order in each new workspace. `init` [works them out](projects.md)."""
    ignore: Texts = ()
    """More `.gitignore` patterns for each workspace, such as for what the tests leave behind."""

    def branch_of(self, session: str) -> str:
        """The session's branch on the forge. The local forge has no rules, and merges the workspace's own."""
        return (self.branch_prefix if self.repo else "pinard/") + session


@key_for_each_chat("")
class PersonSettings(Section):
    role: Role
    """`viewer` looks, `operator` also runs and steers agents, `approver` also merges, and `admin` may do
    anything."""
    email: Annotated[str, AfterValidator(_email)] = ""
    """The address under which [commits credit them](descriptions.md#credit)."""
    gitlab: str = ""
    """Their GitLab user name, with no `@`."""
    github: str = ""
    """Their GitHub user name, with no `@`."""
    gitea: str = ""
    """Their Gitea user name, with no `@`."""
    linear: str = ""
    """The e-mail address of their account in [Linear](forges.md#linear)."""
    other_accounts: dict[str, str] = {}
    """Their user name on each forge or tracker that a plugin adds, by its name."""
    quiet_hours: QuietHours = ""
    """When they are [not to be mentioned](asks.md#quiet-hours)."""
    timezone: TimeZone = ""
    """The time zone of their quiet hours."""

    @property
    def accounts(self) -> dict[str, str]:
        named = {platform: account for platform in PLATFORMS if (account := getattr(self, platform))}
        return self.other_accounts | named


class ChatSettings(Section):
    channel: str = ""
    """The id of the channel for sessions and asks that did not start in that chat."""
    bind: dict[str, str] = {}
    """By channel id, the project that `spawn` means there when it names none."""
    watch: dict[str, dict[str, WatchSettings]] = {}
    """By channel id and project, which bots' messages are [alerts](alerts.md): `match`, `bot`, `start` and
    `per_hour`."""


@key_for_each_chat(ChatSettings())
class Chats(Section):
    """`chat`: the channels of each platform, under its name."""


class Config(Shared):
    gitlab_host: str = ""
    """The GitLab server: a host name, or a whole URL. Default: `gitlab.com`."""
    github_host: str = ""
    """The GitHub server: a host name, or a whole URL. Default: `github.com`."""
    gitea_host: str = ""
    """The Gitea server: a host name, or a whole URL."""
    max_workers: int = Field(default=8, ge=1)
    """How many agents run at once on the server. Further spawns queue."""
    poll_seconds: float = Field(default=30, gt=0)
    """The time between looks at a merge request. For issues it is twice as long."""
    park_seconds: float = Field(default=600, gt=0)
    """The idle time after which a session parks: its processes stop until the next message."""
    background_seconds: float = Field(default=3600, ge=0)
    """How long parking waits for [background jobs](agents.md#background-jobs)."""
    stuck_seconds: float = Field(default=900, gt=0)
    """How long a turn may be [silent](agents.md#dead-and-silent-agents)."""
    host_seconds: float = Field(default=30, ge=1)
    """The silence after which a [host](hosts.md#when-a-host-is-cut-off) counts as cut off."""
    agents: dict[str, AgentSettings] = {}
    """[Other agents](#people-and-agents), and changes to built-in ones, by name."""
    vignes: Annotated[dict[str, Vigne], BeforeValidator(lambda given: {} if given is None else given)]
    """The [projects](#in-a-project), by name."""
    people: dict[str, PersonSettings] = {}
    """[Who may use Pinard](#people-and-agents) from chat, laptops, forges and trackers, by name. Default:
    nobody."""
    chat: Chats = Chats()
    """[Channels](#chat), under `slack` and `discord`."""
    desktop: bool = True
    """Whether this machine shows [popups](notifiers.md#desktop-popups)."""
    listen: Listen | None = None
    """[The address](hosts.md#listen) that hosts and laptops connect to. Default: off."""
    notifiers: dict[str, NotifierSettings] = {}
    """[Webhooks, mail and pagers](notifiers.md#notifiers), by name."""
    reminders: Reminders = Reminders()
    """[Who is called](asks.md#who-is-called) about a decision that waits, and when."""
    digest: Digest = Digest()
    """[A regular summary](asks.md#the-digest) of the work. Default: off."""
    grants: Grants = Grants()
    """How [standing permissions](asks.md#grants) are offered, and when they expire."""
    budgets: Budgets = Budgets()
    """[Limits on spending](budgets.md). Default: off."""
    conductors: Conductors | None = None
    """[Agents that plan work](conductors.md) and direct other agents. Default: off."""
    dashboard: Dashboard | None = None
    """[The fleet in a browser](dashboard.md). Default: off."""
    terminal: str = "iterm2"
    """What `pinard open` opens a tab in: `iterm2` or `web`."""
    webhooks: Webhooks | None = None
    """A port for [the forges' webhooks](forges.md#webhooks). Default: off."""
    monitoring: Monitoring = Monitoring()
    """[Health, metrics and the format of logs](running.md#monitoring). Default: off."""
    retention: Retention = Retention()
    """[How long old things are kept](running.md#removing-old-things)."""
    plugins: dict[str, PluginSettings] = {}
    """The settings of [plugins](plugins.md), by name."""

    def forge_settings(self, vigne: str) -> object:
        """All that a vigne's SCM and tracker are built from, to tell when any of it has changed."""
        hosts, own = (self.gitlab_host, self.github_host, self.gitea_host), self.vignes.get(vigne)
        return hosts, self.plugins, own, own and own.scm == "local" and self.max_workers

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
