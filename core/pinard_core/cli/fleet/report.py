"""`pinard report`: an agent's tools, for one that has only a shell. It needs no vignoble."""

import json
import shlex
from pathlib import Path

import click

from pinard_core.agent_side.tool_socket import Call, Json
from pinard_core.client.options import TakesText, text_of, word_of
from pinard_core.client.output import say
from pinard_core.model.errors import Refused, UsageError


@click.group()
def report() -> None:
    """For agents: report progress, notify, read the issue, ask or share a file. `-` reads standard input."""


@report.command(cls=TakesText)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
def progress(words: tuple[str, ...]) -> None:
    """Show the team what you are doing now."""
    _call("progress", text=text_of(words))


@report.command(cls=TakesText)
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option("--priority", default="info", show_default=True, help="info, warning, action or urgent.")
def notify(words: tuple[str, ...], priority: str) -> None:
    """Tell the whole team something."""
    _call("notify", text=text_of(words), priority=priority)


@report.command()
def issue() -> None:
    """Read this session's issue, with its trusted comments."""
    _call("issue")


@report.command(cls=TakesText)
@click.argument("words", nargs=-1, required=True, metavar="QUESTION")
@click.option("--choice", "choices", multiple=True, metavar="TEXT", help="A button. Give it once for each.")
@click.option("--no-wait", is_flag=True, help="Return at once. The answer comes as a message.")
def ask(words: tuple[str, ...], choices: tuple[str, ...], no_wait: bool) -> None:
    """Ask a person, and print the answer. A late one comes as a message."""
    labels = [text_of([choice]) for choice in choices]
    _call("ask", question=text_of(words), choices=labels, wait=not no_wait)


@report.command()
@click.argument("file")
@click.option("--caption", default="", metavar="TEXT", help="One line that says what it shows.")
def share(file: str, caption: str) -> None:
    """Show people a file or a screenshot, from the workspace or $TMPDIR."""
    _call("share", path=str(Path(file).absolute()), caption=caption)


@report.command(cls=TakesText)
@click.argument("kind", metavar="lesson|follow-up")
@click.argument("words", nargs=-1, required=True, metavar="TEXT")
@click.option("--why", default="", metavar="TEXT", help="What happened that makes you suggest it.")
@click.option("--project", default="", metavar="NAME", help="For a follow-up in another project.")
def suggest(kind: str, words: tuple[str, ...], why: str, project: str) -> None:
    """Suggest a lesson or a follow-up task. A person decides."""
    _call("suggest", kind=kind, text=text_of(words), why=word_of(why), project=project)


@report.command(cls=TakesText)
@click.argument("title")
@click.argument("words", nargs=-1, required=True, metavar="DESCRIPTION")
def describe(title: str, words: tuple[str, ...]) -> None:
    """Give the merge request its title and description."""
    _call("describe", title=text_of([title]), description=text_of(words))


@report.command(context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, metavar="COMMAND")
def outside(words: tuple[str, ...]) -> None:
    """Ask to run one command outside the sandbox, and print its status and output."""
    _call("outside", command=text_of(words if len(words) == 1 else [shlex.join(words)]))


@report.command()
@click.argument("findings", metavar="JSON")
def review(findings: str) -> None:
    """For a reviewer: give your findings as a JSON list, which may be empty."""
    try:
        _call("review", findings=json.loads(text_of([findings])))
    except json.JSONDecodeError as error:
        raise UsageError(f"The findings must be a JSON list, such as []. {error}.") from None


def _call(tool: str, **arguments: object) -> None:
    Call().make(tool, arguments, _show)


def _show(result: Json) -> None:
    if result["status"] != "done":
        raise (UsageError if result["status"] == "wrong_usage" else Refused)(result["text"])
    say(result["text"])
