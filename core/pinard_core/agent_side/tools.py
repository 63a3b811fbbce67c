"""The tools that Pinard gives an agent, as rows of one table. docs/agents.md lists their limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, ValidationError, field_validator

from pinard_core.model.cards import Priority
from pinard_core.model.errors import UsageError
from pinard_core.model.limits import ATTACHMENT_BYTES, MB
from pinard_core.model.notifications import TEXT_CHARACTERS
from pinard_core.model.record import Record

SERVER = "pinard"
MOST_CHOICES = 8
OPEN_QUESTIONS = 3
FILES_A_TURN = 10
MOST_SUGGESTIONS = 5
# MCP clients give up on a call after about a minute, and some do not say so.
WAIT_SECONDS = 45
# Every surface shows this much of a command whole.
_OUTSIDE_CHARACTERS = 1000

Line = Annotated[str, StringConstraints(min_length=1, max_length=300)]
Text = Annotated[str, StringConstraints(min_length=1, max_length=TEXT_CHARACTERS)]
_Label = Annotated[str, StringConstraints(min_length=1, max_length=75)]
# A worker's own call, for a fresh credential. It is no tool, so the worker passes it on for no agent.
GIT_ACCESS = "git_access"


class Arguments(Record):
    model_config = Record.model_config | {"extra": "forbid", "str_strip_whitespace": True}


class Progress(Arguments):
    text: Line = Field(description="One short line, such as: Tests written, now mending the redirect.")


class Notify(Arguments):
    text: Text
    priority: Priority = "info"


class Question(Arguments):
    question: Text = Field(description="It must make sense to someone who has not read the conversation.")
    choices: tuple[_Label, ...] = Field(
        default=(), max_length=MOST_CHOICES, description="Each gets a button. People can also type an answer."
    )
    wait: bool = Field(default=True, description="False returns at once, and the answer comes as a message.")

    @field_validator("choices")
    @classmethod
    def _one_line_each(cls, choices: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(" ".join(choice.split()) for choice in choices))


class Share(Arguments):
    path: str = Field(min_length=1, max_length=1000, description="A file in your workspace or in $TMPDIR.")
    caption: str = Field(default="", max_length=300, description="One line that says what it shows.")


class Suggest(Arguments):
    kind: Literal["lesson", "follow-up"]
    text: Text = Field(
        description="A rule in a sentence or two, or a task that stands by itself, title first."
    )
    why: str = Field(default="", max_length=500, description="What happened that makes you suggest it.")
    project: str = Field(default="", max_length=100, description="For a follow-up in another project.")


class Describe(Arguments):
    title: str = Field(min_length=1, max_length=200, description="One line that says what the change does.")
    description: str = Field(
        min_length=1, max_length=20_000, description="Markdown, in the repository's template if it has one."
    )

    @field_validator("title")
    @classmethod
    def _one_line(cls, title: str) -> str:
        return " ".join(title.split())


class Outside(Arguments):
    command: str = Field(min_length=1, max_length=_OUTSIDE_CHARACTERS, description="A line for /bin/sh.")


Severity = Literal["serious", "minor"]


class Finding(Arguments):
    file: str = Field(max_length=500, description="Its path, from the top of the repository.")
    line: int = Field(
        default=0, ge=0, le=10**9, description="The first line, as numbered in the new version."
    )
    last_line: int = Field(default=0, ge=0, le=10**9)
    severity: Severity = Field(description="serious: it gives a wrong result, a crash, a loss or a leak.")
    problem: str = Field(min_length=1, description="One or two sentences.")
    input: str = Field(default="", description="An input or the steps that make it fail, and what happens.")

    @property
    def place(self) -> str:
        lines = f"{self.line}-{self.last_line}" if self.last_line > self.line else self.line
        return f"{self.file}:{lines}" if self.line else self.file


class Findings(Arguments):
    findings: tuple[Finding, ...] = Field(max_length=1000, description="Empty if you found nothing wrong.")


@dataclass(frozen=True)
class Tool:
    """The worker answers those that it knows, and passes the others to a duty of the daemon's."""

    name: str
    description: str
    arguments: type[Arguments]
    calls_a_minute: int
    # A repeat does no harm, so the worker tries again while the daemon or the bus is away.
    repeatable: bool = False

    @property
    def listing(self) -> dict[str, Any]:
        schema = self.arguments.model_json_schema()
        return {"name": self.name, "description": self.description, "inputSchema": schema}

    def read(self, arguments: object) -> Arguments:
        try:
            return self.arguments.model_validate(arguments)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(f"{self.name}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None


Tools = Mapping[str, Tool]

_ROWS = (
    Tool("progress", "Show the team what you are doing now. It alerts nobody.", Progress, 30),
    Tool("notify", "Tell the whole team something that cannot wait for the end of your turn.", Notify, 5),
    Tool("issue", "Read the issue that this session is for, with its trusted comments.", Arguments, 10),
    Tool(
        "ask",
        f"Ask a person a question, with or without choices. It returns their answer, or says after "
        f"{WAIT_SECONDS} seconds that the answer will come as a message.",
        Question,
        5,
    ),
    Tool(
        "share",
        f"Show people a file or a screenshot, in the chat thread. The limits are {ATTACHMENT_BYTES // MB} MB "
        f"for a file, and {FILES_A_TURN} files in a turn.",
        Share,
        20,
    ),
    Tool(
        "suggest",
        "Suggest a lesson, which is a rule for all later agents of this project, or a follow-up task that "
        f"lies outside yours. A person decides, and you do not wait. A session can make {MOST_SUGGESTIONS}.",
        Suggest,
        10,
    ),
    Tool(
        "describe",
        "Give the merge request its title and description. A later call replaces them.",
        Describe,
        10,
        repeatable=True,
    ),
)
TOOLS: Tools = {tool.name: tool for tool in _ROWS}
OUTSIDE = Tool(
    "outside",
    "Run one command in your workspace with no sandbox, as Docker or a device needs. A person must allow it "
    "first. It returns the exit status and the end of the output. If it says to, call it again with the same "
    "command, which then runs only once.",
    Outside,
    20,
)

REVIEW = Tool(
    "review", "Give your verdict: all your findings, or an empty list.", Findings, 10, repeatable=True
)


def map_texts(value: Any, change: Callable[[str], str]) -> Any:
    """JSON, with each text in it changed."""
    match value:
        case str():
            return change(value)
        case list():
            return [map_texts(item, change) for item in value]
        case dict():
            return {name: map_texts(item, change) for name, item in value.items()}
    return value
