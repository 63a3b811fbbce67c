"""`pinard issue`."""

import asyncio
import contextlib

import click

from pinard_core.client.options import text_of, with_vignoble
from pinard_core.client.output import remark, say
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.daemon.forges import Forges
from pinard_core.model.errors import UsageError
from pinard_core.model.issues import Issue
from pinard_core.model.limits import check_message
from pinard_core.model.names import pick


@click.command()
@click.option("--project", required=True, metavar="VIGNE", help="The vigne whose tracker gets the issue.")
@click.option("--title", required=True, metavar="TEXT")
@click.option("--description", default="", metavar="TEXT", help="`-` reads standard input.")
@click.option("--labels", multiple=True, metavar="A,B", help="Labels, with commas between them.")
@click.option(
    "--assign",
    is_flag=False,
    flag_value="@me",
    default="",
    metavar="[USER]",
    help="Who gets it. With no name, Pinard's own account.",
)
@with_vignoble
def issue(
    vignoble: Vignoble, project: str, title: str, description: str, labels: tuple[str, ...], assign: str
) -> None:
    """Create an issue, and print its address."""
    title, description = text_of([title]).strip(), text_of([description])
    if not title:
        raise UsageError("The title is empty. Say in a line what the issue is about.")
    check_message(title + description)
    names = [name.strip() for name in ",".join(labels).split(",") if name.strip()]
    created = asyncio.run(_create(vignoble, project, title, description, names, assign.strip()))
    say(created.url)
    remark(f"Created issue {created.name}.")


async def _create(
    vignoble: Vignoble, project: str, title: str, description: str, labels: list[str], assign: str
) -> Issue:
    config = load(vignoble)
    vigne = pick("project", project, config.vignes)
    forges = Forges(vignoble, config)
    async with contextlib.AsyncExitStack() as stack:
        stack.push_async_callback(forges.close)
        if not (tracker := forges.tracker(vigne)):
            raise UsageError(f"{vigne} has no issue tracker. Give it a `repo` or a `tracker` in vignes.yaml.")
        assignee = await tracker.account() if assign == "@me" else assign.removeprefix("@")
        return await tracker.create(title, description, labels, assignee)
