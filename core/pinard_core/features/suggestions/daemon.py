"""Answers `suggest`: it opens an ask, and the agent goes on at once."""

from pinard_core.agent_side.tools import Suggest
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.follow_ups import daemon as follow_ups
from pinard_core.features.follow_ups.asks import SuggestedTask
from pinard_core.features.lessons.daemon import lessons
from pinard_core.features.suggestions.model import Suggested, counted
from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.sessions import Session


async def _suggest(daemon: Daemon, session: Session, suggestion: Suggest) -> str:
    vigne = pick("project", suggestion.project or session.vigne, daemon.config.vignes)
    if suggestion.kind == "lesson" and vigne != session.vigne:
        raise UsageError("A lesson is for your own project. Leave `project` out.")
    # A host's worker does not know this machine's secrets.
    text, why = daemon.redact(suggestion.text), daemon.redact(suggestion.why)
    with daemon.store.change() as change:
        before = change.get(Suggested, session.id) or Suggested(id=session.id)
        change.save(counted(before, suggestion.kind, vigne, text))
        if suggestion.kind == "lesson":
            lessons.offer(daemon, change, session, text, why)
        else:
            follow_ups.offer(daemon, change, session, SuggestedTask(vigne=vigne, text=text, why=why))
    return "Suggested. A person will decide, and you get no answer. Go on with your work."


DUTY = Duty(calls={"suggest": _suggest})
