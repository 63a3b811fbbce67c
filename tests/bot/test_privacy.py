from types import SimpleNamespace

from pinard_core.features.attention.model import queue
from pinard_core.features.grants.model import Grant, visible_grants
from pinard_core.features.history.model.digest import report
from pinard_core.model.asks import Ask, Handling
from pinard_core.model.privacy import may_see, may_see_ask
from pinard_core.model.record import utc_now
from pinard_core.model.roles import Actor, Person, Role, Speaker
from pinard_core.model.sessions import REGISSEUR, Origin
from tests.support.records import a_session

ROLES = {"ana": Role.OPERATOR, "bo": Role.OPERATOR, "lead": Role.APPROVER, "root": Role.ADMIN}
PLACE = Origin(surface="discord", channel="1", thread="2")
SESSION = a_session(private=True, started_by="ana", origin=PLACE.but(message="3"))


def seeing(*asks, at=None, surface="discord"):
    people = {name: Person(role=role) for name, role in ROLES.items()}
    view = SimpleNamespace(live=lambda _: dict(enumerate(asks)), directory=SimpleNamespace(people=people))
    actors = (Actor(name=n, role=r, speaker=Speaker(surface=surface, user=n)) for n, r in ROLES.items())
    return {actor.name for actor in actors if may_see(view, actor, SESSION, at)}


def test_a_private_session_is_for_its_starter_its_place_and_whoever_must_decide_for_it():
    ask = Ask(id="a", kind="permission", session=SESSION.id, title="", created_at=utc_now())
    assert seeing() == seeing(ask) == seeing(at=PLACE.but(thread="")) == {"ana"}
    assert seeing(at=PLACE) == set(ROLES)
    assert seeing(ask.but(handling=Handling(assignee="bo"))) == {"ana", "bo"}
    assert seeing(ask.but(kind="needs_approval")) == {"ana", "lead", "root"}
    assert seeing(surface="terminal") == {"ana", "root"}


def test_what_a_conductor_asks_in_a_direct_message_is_not_for_everyone():
    view, direct = SimpleNamespace(current=lambda *_: None), Origin(surface="slack", channel="D1", thread="1")
    ask = Ask(id="a", kind="permission", session=REGISSEUR, origin=direct, title="", created_at=utc_now())

    def shown_to(ask, at=None, surface="web"):
        actors = (Actor(name=n, role=r, speaker=Speaker(surface=surface, user=n)) for n, r in ROLES.items())
        return {actor.name for actor in actors if may_see_ask(view, actor, ask, at)}

    assert shown_to(ask) == shown_to(ask.but(kind="plan", session="")) == {"root"}
    assert shown_to(ask, direct.but(channel="D2"), "slack") == set()
    assert shown_to(ask.but(handling=Handling(assignee="bo"))) == {"bo", "root"}
    assert shown_to(ask, direct.but(thread=""), "slack") == shown_to(ask.but(origin=PLACE)) == set(ROLES)
    (line,) = report([], queue([ask], {}, None), "", (utc_now(), utc_now()), str).waiting
    assert line.title == "A private task"


def test_a_digest_does_not_name_a_private_task():
    sessions = [each.but(last_turn="failed") for each in (SESSION, a_session("api--api-public"))]
    failed = report(sessions, [], "", (utc_now(), utc_now()), str).failed
    assert {line.title for line in failed} == {"A private task", "Fix the login redirect"}


def test_a_grant_for_a_private_session_is_listed_only_to_who_may_see_that():
    place = {"session": SESSION.id, "parcelle": "api", "vigne": "api"}
    own = Grant(id="own", key="k", deed="run a command", created_at=utc_now(), **place)
    grants = {"own": own, "wide": own.but(id="wide", scope="vigne")}
    view = SimpleNamespace(live=lambda kind: grants if kind is Grant else {}, current=lambda *_: SESSION)

    def listed(name):
        actor = Actor(name=name, role=Role.OPERATOR, speaker=Speaker(surface="discord", user=name))
        return [grant.id for grant in visible_grants(view, actor, None)]

    assert (listed("ana"), listed("bo")) == (["own", "wide"], ["wide"])
