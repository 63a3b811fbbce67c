"""What a platform may offer while someone types a command. It shows no more than their role could use."""

from collections.abc import Callable, Mapping

from pinard_bot.model.vocabulary import VERBS
from pinard_bot.outbound.context import Context
from pinard_core.model.privacy import may_see, visible_asks
from pinard_core.model.roles import Actor, Role, Speaker
from pinard_core.model.sessions import Session
from pinard_core.model.text import headline

SUGGESTED = ("project", "session", "ask")


async def suggest(context: Context, speaker: Speaker, verb: str, argument: str, typed: str) -> dict[str, str]:
    actor = context.identify(speaker)
    if verb not in VERBS or not actor.may(Role(VERBS[verb].role)):
        return {}
    return matching(await _candidates(context, actor, verb, argument), typed, context.poster.redact)


def matching(candidates: Mapping[str, str], typed: str, redact: Callable[[str], str]) -> dict[str, str]:
    """Those with every typed word in their name or meaning. Redaction comes before cutting and searching."""
    words = typed.lower().split()
    shown = {name: headline(redact(meaning)) for name, meaning in candidates.items()}
    return {name: text for name, text in shown.items() if all(w in f"{name} {text}".lower() for w in words)}


async def _candidates(context: Context, actor: Actor, verb: str, argument: str) -> dict[str, str]:
    view = context.view
    if argument == "project":
        return dict.fromkeys(view.directory.vignes, "")
    if argument == "ask":
        return {
            ask.id: ask.title for ask in sorted(visible_asks(view, actor), key=lambda ask: ask.created_at)
        }
    sessions = list(view.live(Session).values())
    if verb == "restore":
        sessions = [*await view.ended_records(Session), *(s for s in sessions if s.state == "stuck")]
    sessions = [session for session in sessions if not session.conducts and may_see(view, actor, session)]
    return {
        s.id: s.subject or s.task
        for s in sorted(sessions, key=lambda session: session.created_at, reverse=True)
    }
