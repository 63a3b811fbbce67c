"""One session for each state and runtime that the lifecycle can reach."""

from pinard_core.model.lifecycle import Trigger, allows, step
from tests.support.records import NOW, a_session


def reachable():
    seen, frontier = {}, [a_session()]
    while frontier:
        session = frontier.pop()
        if (session.state, session.runtime) not in seen:
            seen[session.state, session.runtime] = session
            frontier += [step(session, trigger, NOW) for trigger in Trigger if allows(session, trigger)]
    return list(seen.values())
