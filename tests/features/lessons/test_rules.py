"""Typing the verbs, naming a lesson, and who sees a suggestion."""

from types import SimpleNamespace

import pytest

from pinard_bot.model.intent import Known, parse_mention, parse_reply
from pinard_bot.web.pages.lanes import holding_up
from pinard_core.agent_side.conductor_tools import tools_for
from pinard_core.features.history.views import explain
from pinard_core.features.lessons.model import Lesson, Remember, checked, pick_lesson, scope
from pinard_core.features.suggestions.model import Suggested, counted
from pinard_core.model.asks import Ask
from pinard_core.model.errors import Refused, UsageError
from pinard_core.model.privacy import visible_asks
from pinard_core.model.roles import Role
from tests.support.records import NOW, a_session, an_actor

KNOWN = Known(projects=("api", "web"), bound="api")
PNPM, CI, WEB = LESSONS = (
    Lesson(vigne="api", text="Use pnpm."),
    Lesson(vigne="api", text="Use HTTP/1 in CI"),
    Lesson(vigne="web", text="Use pnpm."),
)


@pytest.mark.parametrize(
    "text",
    [
        "remember to update the docs", "Remember that api keys expire", "remember api is down today",
        "remember me checkbox is broken", "forget it", "forget about that", "forget api versioning",
        "forget facade", "forget password link is broken", "lessons learned from the outage",
        "lessons api returns a 500",
    ],
)  # fmt: skip
def test_a_sentence_is_no_command(text):
    assert parse_mention(text, KNOWN) is None
    assert parse_reply(text, "api--api-3f9c2a", mentioned=True, known=KNOWN).verb == "send"


@pytest.mark.parametrize(
    "text",
    ["remember api we use pnpm", "Remember API: is_admin is cached", "lessons", "lessons web",
     "forget 3fa1c2", "forget api `3fa1c2`"],
)  # fmt: skip
def test_a_mention_can_be_a_command(text):
    verb = text.split()[0].lower()
    assert parse_mention(text, KNOWN).verb == verb
    assert parse_reply(text, "api--api-3f9c2a", mentioned=True, known=KNOWN).verb == verb


@pytest.mark.parametrize(
    "typed",
    ['Use pnpm --why "It is quick"', "Use pnpm —why “It is quick”", "Use pnpm --why It is quick",
     '--why "It is quick" Use pnpm'],
)  # fmt: skip
def test_a_reason_is_found_however_it_is_typed_in_chat(typed):
    values = parse_mention(f"remember api {typed}", KNOWN).values
    assert Remember(id="1", speaker=an_actor().speaker, **values).text_and_why == ("Use pnpm", "It is quick")


def forgotten(typed):
    vignes, words = scope(typed, ["api", "web"])
    return pick_lesson(words, [lesson for lesson in LESSONS if lesson.vigne in vignes])


def test_a_lesson_is_named_by_its_id_or_by_words_that_fit_no_other():
    named = (PNPM.id, f"api {PNPM.id}", "WEB: “use pnpm”", "in ci")
    assert [*map(forgotten, named)] == [PNPM, PNPM, WEB, CI]
    for typed, said in [
        ("pnpm", "Several"),
        ("api 1", "by its id"),
        ("api", "Which"),
        ("api npm", "No lesson"),
    ]:
        with pytest.raises(UsageError, match=said):
            forgotten(typed)


def test_a_lesson_needs_words_and_has_a_limit():
    with pytest.raises(UsageError, match="no words"):
        checked(PNPM.but(text=" -- "))
    with pytest.raises(Refused, match="limit is 500"):
        checked(PNPM.but(text="x" * 501))


def test_a_session_makes_five_suggestions_and_repeats_none():
    record = Suggested(id="s")
    for number in range(5):
        record = counted(record, "lesson", "api", f"Rule {number}.")
    with pytest.raises(Refused, match="already"):
        counted(record, "lesson", "api", "rule 0")
    with pytest.raises(Refused, match="can make 5"):
        counted(record, "follow-up", "api", "More")


def test_no_conductor_can_keep_or_drop_a_lesson():
    offered = {*tools_for("regisseur"), *tools_for("maitre")}
    assert offered.isdisjoint({"remember", "forget", "decide", "suggest"})


def test_a_session_does_not_wait_for_its_suggestion():
    session = a_session()
    ask = Ask(id="1", kind="lesson", session=session.id, title="Keep this?", created_at=NOW)
    assert holding_up(session.id, [ask]) == []
    assert explain(session, [ask], [session]) == explain(session, [], [session])


def test_a_suggestion_stays_private_after_its_session_has_ended():
    ask = Ask(
        id="1", kind="lesson", session="s", private=True, title="", about={"people": "ana"}, created_at=NOW
    )
    view = SimpleNamespace(live=lambda _: {"1": ask}, current=lambda *_: None)
    assert visible_asks(view, an_actor(name="ana")) == [ask]
    assert visible_asks(view, an_actor(Role.ADMIN, "bo")) == []
