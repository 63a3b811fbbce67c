"""The conductors' tools, and which post has which. docs/conductors.md says what each may do."""

from typing import Annotated, Any, Literal

from pydantic import Field, create_model

from pinard_core.agent_side.tools import OUTSIDE, REVIEW, TOOLS, Arguments, Line, Text, Tool, Tools
from pinard_core.config.schedule import Action
from pinard_core.model.record import Record
from pinard_core.model.sessions import Post
from pinard_core.verbs import VERBS, Parameter, Verb

_Long = Annotated[str, Field(min_length=1, max_length=20_000)]
_Name = Annotated[str, Field(max_length=200)]
_Number = Annotated[int, Field(ge=1)]


class OfSession(Arguments):
    session: Line = Field(description="Any unique part of its name.")


class ReadEvents(OfSession):
    count: int = Field(default=20, ge=1, le=100, description="How many of the newest.")


class ReadDiff(OfSession):
    path: str = Field(default="", max_length=4096, description="With none, the changed files are listed.")
    start: int = Field(default=0, ge=0, description="A long diff comes in parts. Each names the next start.")


class Start(Arguments):
    vigne: Line
    task: str = Field(default="", max_length=20_000, description="The worker knows nothing else of the goal.")
    issue: _Number | None = Field(default=None, description="The issue to resolve. The task then adds to it.")
    parcelle: _Name = ""
    after: tuple[Line, ...] = Field(default=(), max_length=20, description="Sessions that must merge first.")
    agent: _Name = ""
    model: _Name = ""


class Track(Arguments):
    vigne: Line
    number: _Number
    session: _Name = Field(default="", description="Who is to look after it. With none, a new session.")


class ReadIssue(Arguments):
    vigne: Line
    number: _Number


class NewIssue(Arguments):
    vigne: Line
    title: Line
    description: str = Field(default="", max_length=20_000)


class Schedules(Arguments):
    action: Literal["list", Action]
    name: _Name = ""
    vigne: _Name = Field(default="", description="This and the rest are for add.")
    cron: _Name = ""
    timezone: _Name = ""
    prompt: str = Field(default="", max_length=20_000)
    once: bool = False
    parcelle: _Name = ""


class Acknowledge(Arguments):
    ask: Line = Field(description="Its id, as list gives it.")


MOST_TASKS = 20


class Task(Record):
    # A misspelt `after` would otherwise start the task at once.
    model_config = Record.model_config | {"extra": "forbid"}

    name: str = Field(description="A short name, unique in the plan: letters, digits, '-' and '_'.")
    vigne: str = Field(description="The project to work in.")
    task: str = Field(description="All that the agent is told. It sees neither the goal nor the other tasks.")
    after: tuple[str, ...] = Field(default=(), description="Names of the tasks that must merge first.")
    parcelle: str = Field(default="", description="The stream of work. By default the project's name.")
    agent: str = Field(default="", description="An agent other than the project's own.")


class Proposal(Record):
    title: str = Field(description="The goal, in one line.")
    tasks: tuple[Task, ...] = Field(
        description=f"Up to {MOST_TASKS}. Each gets an agent and a merge request."
    )


class Propose(Proposal, Arguments):
    pass


class Report(Arguments):
    text: Text


# These verbs take other arguments from a conductor than from a person.
_ARGUMENTS: dict[str, type[Arguments]] = {
    "diff": ReadDiff,
    "spawn": Start,
    "track-mr": Track,
    "schedule": Schedules,
}
_TYPES = {"text": _Long, "number": _Number, "words": tuple[Line, ...], "numbers": tuple[_Number, ...]}


def _field(parameter: Parameter) -> Any:
    kind: Any = bool if parameter.is_switch else _TYPES.get(parameter.kind, Line)
    if parameter.required:
        return kind, Field(description=parameter.help)
    return kind | None, Field(default=None, description=parameter.help)


def tool_of(verb: Verb, description: str, calls_a_minute: int) -> Tool:
    """A verb as a tool, with the arguments and options that it has in chat."""
    fields = {parameter.key: _field(parameter) for parameter in verb.as_on("chat").parameters}
    arguments = _ARGUMENTS.get(verb.name) or create_model(verb.name.title(), __base__=Arguments, **fields)
    return Tool(verb.name.replace("-", "_"), description, arguments, calls_a_minute)


_SHARED = (
    TOOLS["progress"],
    TOOLS["ask"],
    Tool("list", "List the projects, the live sessions and what waits for a person.", Arguments, 60),
    Tool("events", "Read what has happened to a session, with its agent's answers.", ReadEvents, 60),
    *(tool_of(verb, *verb.tool) for verb in VERBS.values() if verb.tool),
    Tool("read_issue", "Read an issue, with its trusted comments.", ReadIssue, 30),
    Tool("create_issue", "Create an issue. It is assigned to nobody, so it starts no worker.", NewIssue, 10),
    Tool("acknowledge", "Mark an ask as seen. Only a person can decide one.", Acknowledge, 30),
)
_MAITRE = (Tool("report", "Tell the régisseur what goes beyond your parcelle.", Report, 5),)
_REGISSEUR = (
    Tool("report", "Tell the whole team something that they need to know.", Report, 5),
    Tool(
        "propose_plan",
        "Show people a plan of several tasks. It starts when one of them accepts it.",
        Propose,
        5,
    ),
)

_BY_POST: dict[Post, Tools] = {
    "worker": TOOLS,
    "reviewer": {REVIEW.name: REVIEW},
    "maitre": {tool.name: tool for tool in (*_SHARED, *_MAITRE)},
    "regisseur": {tool.name: tool for tool in (*_SHARED, *_REGISSEUR)},
}


def tools_for(post: Post, *, sandboxed: bool = False) -> Tools:
    return {**TOOLS, OUTSIDE.name: OUTSIDE} if sandboxed and post == "worker" else _BY_POST[post]
