"""The conductors' tools, and which post has which. docs/conductors.md says what each may do."""

from typing import Annotated, Literal

from pydantic import Field

from pinard_core.agent_side.tools import OUTSIDE, TOOLS, Arguments, Line, Text, Tool, Tools
from pinard_core.config.schedule import Action
from pinard_core.model.record import Record
from pinard_core.model.sessions import Post

_Long = Annotated[str, Field(min_length=1, max_length=20_000)]
_Name = Annotated[str, Field(max_length=200)]
_Number = Annotated[int, Field(ge=1)]


class OfSession(Arguments):
    session: Line = Field(description="Any unique part of its name.")


class ToSession(OfSession):
    text: _Long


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


_SHARED = (
    TOOLS["progress"],
    TOOLS["ask"],
    Tool("list", "List the projects, the live sessions and what waits for a person.", Arguments, 60),
    Tool("events", "Read what has happened to a session, with its agent's answers.", ReadEvents, 60),
    Tool("diff", "Read a session's changes.", ReadDiff, 60),
    Tool("spawn", "Start a worker on one task, in a branch of its own.", Start, 30),
    Tool("send", "Queue a message for a session. Its agent gets it after the running turn.", ToSession, 60),
    Tool("btw", "Ask a session a side question, which changes nothing in its work.", ToSession, 10),
    Tool("interrupt", "Stop a session's running turn. The session lives on.", OfSession, 30),
    Tool("kill", "End a session. Its work is saved first.", OfSession, 30),
    Tool("track_mr", "Have a session look after a merge request that Pinard did not open.", Track, 10),
    Tool("read_issue", "Read an issue, with its trusted comments.", ReadIssue, 30),
    Tool("create_issue", "Create an issue. It is assigned to nobody, so it starts no worker.", NewIssue, 10),
    Tool("schedule", "List schedules or, when an admin asks you to, change or run one.", Schedules, 10),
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
    "maitre": {tool.name: tool for tool in (*_SHARED, *_MAITRE)},
    "regisseur": {tool.name: tool for tool in (*_SHARED, *_REGISSEUR)},
}


def tools_for(post: Post, *, sandboxed: bool = False) -> Tools:
    return {**TOOLS, OUTSIDE.name: OUTSIDE} if sandboxed and post == "worker" else _BY_POST[post]
