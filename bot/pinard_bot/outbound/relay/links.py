"""Tells the daemon where a session's thread is, for its merge request."""

from functools import partial

from pinard_bot.model.platform import Rejected
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_core.features.merges.model.words import LINKS, ThreadLink
from pinard_core.model.sessions import Origin, Session


def report_link(context: Context, session: Session) -> None:
    """The session's record shows that it has arrived, so a restart makes up for a lost one."""
    known = context.platform.name in session.threads
    if (thread := context.thread_of(session.id)) and not (known or context.local or session.conducts):
        context.tasks.schedule(("link", session.id), partial(_report, context, session.id, thread))


async def _report(context: Context, session: str, thread: Origin) -> None:
    try:
        url = await retry(partial(context.platform.link, thread))
    except Rejected:
        url = ""
    link = ThreadLink(session=session, surface=context.platform.name, url=url)
    await context.bus.notes.put(f"{LINKS}.{link.surface}.{session}", link)
