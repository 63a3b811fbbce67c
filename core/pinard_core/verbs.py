"""Every verb, declared once.

The command line, chat's grammar, Discord's options, the help, completion, roles, laptops' rights and the
table in docs/commands.md all come from these rows. A verb with no code of its own on a surface sends its
values to the daemon as a command, and shows the answer.

`pinard --help` imports this, so it uses the standard library only.
"""

from typing import Literal, NamedTuple

Surface = Literal["cli", "laptop", "chat"]
Surfaces = tuple[Surface, ...]
RoleName = Literal["viewer", "operator", "approver", "admin"]

CLI: Surfaces = ("cli",)
CHAT: Surfaces = ("chat",)
CLI_AND_LAPTOP: Surfaces = ("cli", "laptop")
EVERYWHERE: Surfaces = ("cli", "laptop", "chat")
BUTTONS_ONLY: Surfaces = ()


class Parameter(NamedTuple):
    """An argument or an option. `client/request.py` reads its value."""

    # As in a usage line: `SESSION`, `[PROJECT]`, `--agent NAME`, or `--all` for a switch.
    usage: str
    help: str
    # An argument that is `text` takes the rest of the line. `words` and `numbers` are lists.
    kind: Literal["word", "words", "text", "cron", "number", "numbers"] = "word"
    # The command's field, where that has another name.
    field: str = ""
    choices: tuple[str, ...] = ()
    # Both are for a number.
    default: int | None = None
    most: int = 10**18
    # On the command line: another name for an option, or an option that stands in for an argument.
    alias: str = ""
    # The one ACTION that takes it.
    only_for: str = ""
    on: Surfaces = EVERYWHERE

    @property
    def name(self) -> str:
        return self.usage.split()[0].strip("-[]").lower()

    @property
    def key(self) -> str:
        return self.field or self.name.replace("-", "_")

    @property
    def is_option(self) -> bool:
        return self.usage.startswith("-")

    @property
    def is_switch(self) -> bool:
        return self.is_option and " " not in self.usage

    @property
    def required(self) -> bool:
        return not self.usage.startswith(("-", "["))


class Verb(NamedTuple):
    name: str
    # One short line.
    meaning: str
    parameters: tuple[Parameter, ...] = ()
    on: Surfaces = ("cli", "chat")
    role: RoleName = "operator"
    # Where it shows something to all, and its command takes more.
    role_to_change: RoleName | None = None
    # Ends the sentence "To …, you need a role", where the name would not.
    refused_as: str = ""
    # What `help VERB` adds.
    more: str = ""
    # Under `pinard_core.cli`, the module with a function of the verb's name, if it needs code there.
    module: str = ""
    # Another verb, perhaps with an action, for which this is the Go tool's name.
    same_as: str = ""
    # It makes the verb a conductors' tool: what they are told of it, and how many calls they get a minute.
    tool: tuple[str, int] | None = None

    def as_on(self, surface: Surface) -> "Verb":
        """The verb with only the parameters that can be typed there."""
        return self._replace(parameters=tuple(each for each in self.parameters if surface in each.on))

    @property
    def positional(self) -> list[Parameter]:
        return [each for each in self.parameters if not each.is_option]

    @property
    def options(self) -> list[Parameter]:
        return [each for each in self.parameters if each.is_option]

    @property
    def arguments(self) -> str:
        """What follows the name in a usage line."""
        return " ".join(each.usage for each in self.positional)

    @property
    def required(self) -> list[str]:
        return [each.usage for each in self.parameters if each.required]


# The module of a verb that another package adds, by an entry point.
ADDED = "added"


def _by_hand(name: str, module: str, meaning: str, on: Surfaces = CLI) -> Verb:
    """A click command that is written out in its module, as those that operate an installation are."""
    return Verb(name, meaning, on=on, role="admin", module=module)


_SESSION = Parameter("SESSION", "Any unique part of the session's name, or words of its title.")
_ASK = Parameter("ASK", "The ask's id, from the foot of its card.")
_OPTION = Parameter("OPTION", "The answer, such as allow or deny.")
_PROJECT = Parameter("PROJECT", "The project.", field="vigne")
_ANY_PROJECT = Parameter("[PROJECT]", "The project, if not all of them.", field="vigne")
_TEXT = Parameter("TEXT", "What to say.", "text")
_MORE_TEXT = _TEXT._replace(usage="[TEXT]")
_WHO = Parameter("WHO", "A mention, or a name that Pinard knows.", "text", "text")
_ACTION = Parameter("ACTION", "What to do. The help for this command lists the actions.")
_DETAILS = Parameter("[DETAILS]", "More words. The help for this command lists them.", "text", "text")
_JSON = Parameter("--json", "Print JSON, for programs.", on=CLI)
_MODEL = Parameter("--model NAME", "The agent's model, as that agent names it.")
_NEW_SESSION = (
    Parameter("--agent NAME", "An agent other than the project's own."),
    _MODEL,
    Parameter("--parcelle NAME", "The stream of work. By default the project's name."),
)
_MERGE_REQUEST = (
    _ANY_PROJECT._replace(alias="--project"),
    Parameter("[NUMBER]", "The merge request's number.", "number", alias="--mr"),
    Parameter("--session SESSION", "The session that looks after it."),
    Parameter("--repo GROUP/NAME", "The project, by its repo."),
)

_EVERY_DAY = (
    _by_hand("up", "operate.running", "Start Pinard, and keep it running."),
    Verb(
        "spawn",
        "Give a task to a new agent.",
        (
            _PROJECT._replace(alias="--project"),
            Parameter("TASK", "What to do, or an issue: #12, or its address.", "text", alias="--prompt"),
            *_NEW_SESSION,
            Parameter("--plan", "Show a plan first, and edit nothing until Start.", field="plan_first"),
            Parameter("--after SESSION", "Start once these sessions have merged.", "words"),
            Parameter("--with PROJECT", "Let the agent read these other projects.", "words", "also_reads"),
            Parameter("--issue N", "Work on these issues.", "numbers"),
            Parameter("--target-branch BRANCH", "Where work starts, and is merged."),
        ),
        EVERYWHERE,
        more="The task may be an issue: '#12', ENG-12, or an address, which needs no project. Several, as in "
        "'#12 #13', get a session each. A task that begins with '!5', or with a merge request's address, "
        "continues that merge request. A bound channel needs no project. The command line prints the "
        "session's name.",
        module="fleet.sessions",
        tool=("Start a worker on one task, in a branch of its own.", 30),
    ),
    Verb(
        "status",
        "List the sessions, and anything that is wrong.",
        (
            Parameter("[WHOSE]", "`mine` lists only the sessions that you started.", choices=("mine",)),
            Parameter("--all", "Sessions that have ended too. In chat, the latest ten."),
            _JSON,
        ),
        EVERYWHERE,
        "viewer",
        module="fleet.status",
    ),
    Verb(
        "next",
        "Show the decision of yours that unblocks most work.",
        (
            Parameter("--all", "Show all of your decisions, in order."),
            _JSON,
            # A button answers an ask first.
            *(each._replace(on=BUTTONS_ONLY) for each in (_ASK, _OPTION, _MORE_TEXT)),
        ),
        EVERYWHERE,
        "viewer",
        module="fleet.next_ask",
    ),
    Verb(
        "why",
        "Say what a session waits for, and what would move it.",
        (_SESSION, _JSON),
        EVERYWHERE,
        "viewer",
        module="fleet.why",
    ),
    Verb(
        "send",
        "Queue a message, for after the running turn.",
        (_SESSION, _TEXT),
        EVERYWHERE,
        module="fleet.sessions",
        tool=("Queue a message for a session. Its agent gets it after the running turn.", 60),
    ),
    Verb(
        "kill",
        "End a session, and save its work.",
        (_SESSION,),
        EVERYWHERE,
        more="The command line returns once the processes are gone and the work is saved to a git ref.",
        module="fleet.sessions",
        tool=("End a session. Its work is saved first.", 30),
    ),
)
_SET_UP = (
    _by_hand("demo", ADDED, "Show Pinard at work on a sample repository."),
    _by_hand("init", "operate.init", "Write a vignes.yaml for a repository."),
    _by_hand("setup", ADDED, "Connect Slack, Discord, GitHub or GitLab."),
    _by_hand("doctor", "operate.doctor", "Check programs, agents, tokens and access, and say what to mend."),
    _by_hand("check", "operate.check", "Validate the configuration and print it, resolved."),
    _by_hand("plugins", "operate.plugins", "List the plugins, and whether each can run here."),
    _by_hand("add", "operate.settings", "Add a vigne or a schedule."),
    _by_hand("config", "operate.settings", "Read or set a key of vignes.yaml."),
    _by_hand("completion", "completion", "Print the completion script for a shell."),
    Verb(
        "help",
        "List the verbs, or show how to use one.",
        (Parameter("[VERB]", "A command or a topic.", field="subject"),),
        role="viewer",
        module="help",
    ),
)
_RUN = (
    _by_hand("down", "operate.running", "Stop Pinard and its workers."),
    _by_hand("logs", "operate.running", "Show the logs."),
    _by_hand("daemon", "operate.daemon", "Run Pinard in the background: start, stop, restart, status."),
    _by_hand("service", "operate.service", "Have systemd or launchd run Pinard: install, uninstall."),
    _by_hand("backup", "operate.backup", "Save the whole vignoble to a file, or restore it from one."),
    _by_hand("gc", "operate.gc", "Remove old messages, logs, checkpoints and ended sessions."),
    _by_hand("host", "operate.host", "Run agents on another machine: invite, join, run, attach."),
    _by_hand("hosts", "operate.hosts", "List, drain or remove those machines."),
    _by_hand("bot", ADDED, "Run the chat bot alone."),
    _by_hand("chat", ADDED, "Talk to Pinard in this terminal."),
)
_STEER = (
    Verb(
        "btw",
        "Ask an agent a side question.",
        (_SESSION, Parameter("QUESTION", "What to ask.", "text", "text")),
        EVERYWHERE,
        refused_as="ask a side question",
        more="Its work and its history stay as they are.",
        module="fleet.sessions",
        tool=("Ask a session a side question, which changes nothing in its work.", 10),
    ),
    Verb(
        "interrupt",
        "Stop the running turn and its processes. The session lives on.",
        (_SESSION,),
        EVERYWHERE,
        module="fleet.sessions",
        tool=("Stop a session's running turn. The session lives on.", 30),
    ),
    Verb(
        "restore",
        "Bring back an ended or stuck session, with its work and its conversation.",
        (_SESSION,),
        EVERYWHERE,
    ),
    Verb(
        "ask",
        "Give the régisseur a goal or a question.",
        (_TEXT, Parameter("--wait N", "Seconds to wait for its answer.", "number", default=900, on=CLI)),
        refused_as="talk to the régisseur",
        module="fleet.consulting",
    ),
    Verb(
        "freeze",
        "Interrupt every turn, or one project's, and hold all work.",
        (_ANY_PROJECT,),
        EVERYWHERE,
        more="Messages, spawns, schedules and merges wait for `thaw`.",
    ),
    Verb("thaw", "End every freeze, or one project's. The turns go on.", (_ANY_PROJECT,), EVERYWHERE),
    Verb(
        "pass",
        "Give an agent its side answer.",
        (_SESSION, _OPTION),
        BUTTONS_ONLY,
        refused_as="pass an answer on",
    ),
    _by_hand("attach", "fleet.attach", "Open a session's tmux pane, or the conductors'."),
    _by_hand("open", "fleet.attach", "Open that pane in a new tab of your terminal."),
    _by_hand("report", "fleet.report", "For agents: report progress, notify, read the issue, or ask."),
)
_CHANGES = (
    Verb(
        "diff",
        "List the files that a session has changed, committed or not, or show one file's changes.",
        (_SESSION, Parameter("[FILE]", "The path of one file.", "text"), _JSON),
        EVERYWHERE,
        "viewer",
        module="fleet.undo",
        tool=("Read a session's changes.", 60),
    ),
    Verb(
        "commit",
        "Commit what an agent left uncommitted.",
        (
            _SESSION,
            Parameter("[MESSAGE]", "The commit's message. By default it names the files.", "text", "text"),
        ),
        EVERYWHERE,
    ),
    Verb(
        "compact",
        "Make room in an agent's context, and take up the turn that failed for lack of it.",
        (_SESSION,),
        EVERYWHERE,
    ),
    Verb("undo", "Put a workspace and branch back by a turn.", (_SESSION,), EVERYWHERE, module="fleet.undo"),
    Verb("redo", "Take back the last undo.", (_SESSION,), EVERYWHERE, module="fleet.undo"),
    Verb(
        "revert",
        "Open a merge request that takes a session's merge back.",
        (_SESSION, Parameter("[NUMBER]", "The merge request that the card was about.", on=BUTTONS_ONLY)),
        EVERYWHERE,
        more="The command line prints the new session's name.",
        module="fleet.undo",
    ),
    Verb(
        "checkout",
        "Take a session over, on a branch in your own clone.",
        (
            _SESSION,
            _MORE_TEXT,
            Parameter("--back", "Hand it back, with your commits and uncommitted changes."),
        ),
        CLI,
        refused_as="take a session over",
        more="The session waits until you hand it back. With --back, TEXT is a message for the agent.",
        module="fleet.checkout",
    ),
    Verb(
        "handoff",
        "Have another agent go on in a session's workspace.",
        (_SESSION, Parameter("AGENT", "The agent that takes over."), _MORE_TEXT, _MODEL),
        EVERYWHERE,
        refused_as="hand a session to another agent",
        more="It is given the conversation so far, and TEXT.",
    ),
    Verb(
        "review",
        "Have an agent review a merge request, such as a person's.",
        (
            _PROJECT,
            Parameter("NUMBER", "The merge request, as in !5.", "number"),
            Parameter("--agent NAME", "An agent other than the usual reviewer."),
            _MODEL,
        ),
        EVERYWHERE,
        more="Nothing is posted on the forge until someone accepts the findings. It never approves.",
    ),
    Verb(
        "track-mr",
        "Have an agent look after an existing merge request.",
        _MERGE_REQUEST,
        CLI_AND_LAPTOP,
        more="It prints the session's name. With no --session it gets a new one, which starts no turn until "
        "there is feedback.",
        module="fleet.tracking",
        tool=("Have a session look after a merge request that Pinard did not open.", 10),
    ),
    Verb(
        "untrack-mr",
        "Stop watching a merge request, or that of a session. Nothing changes on the forge.",
        _MERGE_REQUEST,
        CLI_AND_LAPTOP,
    ),
)
_DECISIONS = (
    Verb("asks", "List what is waiting for a person.", (_JSON,), EVERYWHERE, "viewer", module="fleet.asks"),
    Verb(
        "decide",
        "Answer an ask, as its buttons do.",
        (_ASK, _OPTION, _MORE_TEXT),
        EVERYWHERE,
        "viewer",
        more="`asks` lists the options. Each needs a role of its own.",
    ),
    Verb(
        "snooze",
        "Put an ask off for an hour, or for a time such as 30m, 2h or 1d. `off` brings it back.",
        (_ASK, Parameter("[TIME]", "Such as 30m, 2h, 1d or off.", "text", "text")),
        EVERYWHERE,
    ),
    Verb("assign", "Hand an ask to someone who can decide it, or to `nobody`.", (_ASK, _WHO), EVERYWHERE),
    Verb(
        "merges",
        "List the green merge requests that wait, to approve them together.",
        (Parameter("[MARK]", "From a listing, to approve what it showed.", on=CLI), _JSON),
        EVERYWHERE,
        "viewer",
        role_to_change="approver",
        more="A listing has a button in chat, and a MARK on the command line, to approve what it showed.",
        module="fleet.decisions",
    ),
    Verb(
        "grants",
        "List what is always allowed, or change one grant.",
        (
            Parameter("[GRANT]", "The grant's id.", on=BUTTONS_ONLY),
            Parameter("[TERMS]", "`revoke`, or a scope and a time with a dash between.", on=BUTTONS_ONLY),
            _DETAILS,
            _JSON,
        ),
        EVERYWHERE,
        "viewer",
        role_to_change="operator",
        more="- `grants revoke ID` ends one.\n"
        "- `grants set ID SCOPE [TIME]` gives it other terms, as in `set 3fa1 vigne 8h`.",
        module="fleet.decisions",
    ),
    _by_hand("notify", "fleet.notify", "Say something in the vignoble's channels."),
    _by_hand("desktop", ADDED, "Show asks as popups, here or on a laptop.", CLI_AND_LAPTOP),
)
_REPORTS = (
    Verb(
        "digest",
        "Say what merged, what waits, what failed and what it cost, in the last 24 hours.",
        (_JSON,),
        EVERYWHERE,
        "viewer",
        module="fleet.reports",
    ),
    Verb(
        "cost",
        "Show tokens and cost, by session, project, person or day.",
        (
            Parameter("[GROUPING]", "Such as: person today, or: session 30 days.", "text"),
            Parameter("--by GROUPING", "Only by session, project, person or day."),
            Parameter("--days N", "How many days, today included.", "number", default=7),
            _JSON,
        ),
        EVERYWHERE,
        "viewer",
        more="The figures are those that the agents report. What an agent does not report is unknown.",
        module="fleet.reports",
    ),
    Verb(
        "audit",
        "Show who did what, where and when.",
        (
            Parameter("[WORDS]", "Only the entries with all these words.", "text"),
            Parameter("--who NAME", "A person, or a conductor.", "text"),
            Parameter("--action VERB", "Such as spawn or decide."),
            Parameter("--target PART", "Any part of what was acted on.", "text", alias="--session"),
            Parameter("--surface NAME", "Such as slack, discord, web or cli."),
            Parameter("--since TIME", "Such as 2h, 3d, today or 2030-01-07T09:30, in UTC.", "text"),
            Parameter("--until TIME", "Only what came before this.", "text"),
            Parameter("--refused", "Only refusals."),
            Parameter("--limit N", "Only the latest N.", "number", most=10**9, alias="-n"),
            Parameter("--verify", "Check the whole log's chain. On the command line, a break exits with 1."),
            Parameter("--anchor HASH", "Verify, and require a hash that you noted.", on=CLI),
            _JSON._replace(help="Print JSON, one entry a line."),
        ),
        role="viewer",
        more="It shows the entries with all the WORDS. Chat also reads `audit who=sam since=2d`, "
        "`audit refused` and `audit verify`. For the command line, Pinard need not be running.",
        module="fleet.reports",
    ),
    Verb("dashboard", "Get a private link to the dashboard.", role="viewer", module=ADDED),
)
_MANAGE = (
    Verb(
        "schedules",
        "List the schedules, and their next runs.",
        (
            _JSON,
            Parameter("--after ISO_TIME", "By default now. With no offset, in each schedule's zone.", on=CLI),
            Parameter("--count N", "How many next runs to show.", "number", default=1, most=1000, on=CLI),
        ),
        role="viewer",
        refused_as="list the schedules",
        more="For the command line, nothing needs to be running.",
        module="fleet.schedules",
    ),
    Verb(
        "schedule",
        "Add, pause, resume, run or remove a schedule.",
        (
            _ACTION._replace(choices=("add", "pause", "resume", "run", "remove")),
            Parameter("NAME", "The schedule's name.", alias="--name"),
            Parameter("[PROJECT]", "The project.", alias="--project", only_for="add"),
            Parameter("[CRON]", "Five fields, or @daily.", "cron", alias="--cron", only_for="add"),
            Parameter("[PROMPT]", "What to do at each run.", "text", alias="--prompt", only_for="add"),
            Parameter("--timezone ZONE", "Such as Europe/Paris. By default the machine's.", only_for="add"),
            Parameter("--once", "Run at the first slot only.", only_for="add"),
            *(each._replace(only_for="add") for each in _NEW_SESSION),
        ),
        role="admin",
        refused_as="change or run a schedule",
        more='- `add NAME PROJECT "0 9 * * 1-5" PROMPT` writes one into schedules.yaml.\n'
        "  CRON is five fields, or @daily.\n"
        "- `pause NAME` stops it, and `resume NAME` lets it run from its next slot.\n"
        "- `run NAME` runs it now, even if it is paused.\n"
        "- `remove NAME` takes it out of the file.",
        module="fleet.schedules",
        tool=("List schedules or, when an admin asks you to, change or run one.", 10),
    ),
    Verb("unschedule", "The same as `schedule remove`.", on=CLI, same_as="schedule remove"),
    Verb("list-schedules", "The same as `schedules`.", on=CLI, same_as="schedules"),
    Verb(
        "parcelles",
        "List the streams of work.",
        (_JSON,),
        role="viewer",
        more="For the command line, nothing needs to be running.",
        module="fleet.parcelles",
    ),
    Verb(
        "parcelle",
        "Create, target, bind, unbind, deliver, archive or reopen a stream of work.",
        (_ACTION, Parameter("NAME", "The parcelle's name."), _DETAILS),
        more="- `create NAME [BRANCH]` makes one, with a target branch if you like.\n"
        "- `target NAME BRANCH|off` says where its work is merged. cuvee/… gathers it.\n"
        "- `bind NAME [PLATFORM:CHANNEL]` gives it a channel, as in slack:C012AB3CD.\n"
        "- `unbind NAME [PLATFORM]` takes that away. Both need an admin.\n"
        "- `deliver NAME [PROJECT]` opens its cuvée's merge request, in a session.\n"
        "  On the command line, only this needs Pinard to be running.\n"
        "- `archive NAME` refuses its spawns, and `reopen NAME` takes them again.",
        module="fleet.parcelles",
    ),
    Verb(
        "remember",
        "Keep a lesson, which every new agent of the project is given.",
        (
            _PROJECT,
            Parameter("TEXT", "The rule.", "text"),
            Parameter("--why REASON", "Why it is a rule.", "text"),
        ),
        EVERYWHERE,
        refused_as="keep a lesson",
        more='As in `remember api Use the shared HTTP client --why "It retries"`.',
    ),
    Verb(
        "lessons",
        "List the lessons, with who kept each and why.",
        (_ANY_PROJECT, _JSON),
        EVERYWHERE,
        "viewer",
        refused_as="list the lessons",
        module="fleet.lessons",
    ),
    Verb(
        "forget",
        "Drop a lesson.",
        (Parameter("LESSON", "Its id or some of its words, perhaps after its project.", "text"),),
        EVERYWHERE,
        refused_as="drop a lesson",
        more="As in `forget 3fa1c2`, or `forget api HTTP client`. `lessons` shows the ids.",
    ),
    Verb("people", "List the people, and their roles.", on=CHAT, role="viewer", refused_as="list the people"),
    Verb(
        "person",
        "Add, change or remove someone.",
        (_ACTION, _WHO, _DETAILS),
        CHAT,
        "admin",
        refused_as="add, change or remove people",
        more="As in `person add @sam operator`, or `person change sam approver`.",
    ),
    Verb(
        "bind",
        "Make a project this channel's default for spawn. `bind off` undoes that.",
        (_PROJECT,),
        CHAT,
        "admin",
        refused_as="bind a channel",
    ),
    Verb(
        "watch",
        "Have the alerts that bots post in this channel investigated. `watch off` stops that.",
        (
            _ANY_PROJECT._replace(help="The project, or `off`. With none, the watches are listed."),
            Parameter("[MATCH]", "Words that an alert must all have. A comma separates choices.", "text"),
            Parameter("--bot NAME", "Only the messages of this bot or workflow.", "text"),
            Parameter("--start", "Start a confined agent with no click."),
            Parameter("--per-hour N", "The most new alerts in an hour.", "number", default=10, most=60),
        ),
        CHAT,
        "admin",
        refused_as="watch a channel",
        more="As in `watch api --bot Sentry error checkout, timeout`. Each alert gets an Investigate button. "
        "`watch` alone lists the watches, and `watch api off` stops one.",
    ),
    Verb(
        "investigate",
        "Start an agent on an alert.",
        (Parameter("ALERT", "The alert's id."),),
        BUTTONS_ONLY,
        refused_as="have an alert investigated",
    ),
    # The code stands in for a role, so strangers may say this too.
    Verb(
        "claim",
        "Become an admin, with the code that `pinard setup` printed.",
        (Parameter("CODE", "The code.", "text", "text"), _WHO._replace(usage="[WHO]")),
        CHAT,
        "viewer",
    ),
    _by_hand("issue", "fleet.issue", "Create an issue."),
    # Not from a laptop, or an admin's could become someone else.
    _by_hand("invite", "operate.enrolment", "Print a one-time code for a person's laptop."),
    Verb(
        "revoke",
        "Cut off a person's laptops, and withdraw their unused codes. Their role in chat stays.",
        (Parameter("PERSON", "Their name, under `people`."),),
        CLI_AND_LAPTOP,
        "admin",
    ),
)

# The help gives these with their meanings, and the other topics by name.
EVERY_DAY = "every day"
TOPICS = {
    EVERY_DAY: _EVERY_DAY,
    "set up": _SET_UP,
    "run": _RUN,
    "steer": _STEER,
    "changes": _CHANGES,
    "decisions": _DECISIONS,
    "reports": _REPORTS,
    "manage": _MANAGE,
}
VERBS = {verb.name: verb for verbs in TOPICS.values() for verb in verbs}


def on_laptop(name: str) -> bool:
    """Whether a laptop may use it. Any other verb needs the vignoble's files or processes."""
    return name in VERBS and "laptop" in VERBS[name].on
