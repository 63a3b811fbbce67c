"""What the board and the lists of asks decide and draw, with no browser."""

import pytest

from pinard_bot.web.pages.buttons import may_click, usable
from pinard_bot.web.pages.checks import checks_verdict
from pinard_bot.web.pages.lanes import Filter, Lane, findable, holding_up, lane_of
from pinard_bot.web.pages.markup import Outcome, buttons_html, card_html, markdown
from pinard_bot.web.pages.tiles import asked_html, news_of
from pinard_core.model.approvals import Quorum
from pinard_core.model.asks import Ask, ask_card, kinds
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.forge import Checks, MergeRequest, Pipeline, Snapshot
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Runtime, Session, State, Status
from tests.support.records import NOW, a_session, an_actor

RUNNING = a_session(runtime=Runtime.RUNNING, reason="", state=State.WORKING)


def in_review(checks, **seen):
    snapshot = Snapshot(number=1, head="abc", pipeline=Pipeline(checks=checks), **seen)
    return RUNNING.but(state=State.IDLE, merge_request=MergeRequest(seen=snapshot))


def an_ask(kind, *parts):
    return Ask(id="0a1b2c3d", kind=kind, session=RUNNING.id, title="May I?", parts=parts, created_at=NOW)


@pytest.mark.parametrize(
    ("session", "lane"),
    [
        (a_session(), Lane.WAITING),
        (RUNNING, Lane.WORKING),
        (RUNNING.but(holds={"freeze": "Frozen by lead."}), Lane.WAITING),
        (RUNNING.but(state=State.IDLE), Lane.WAITING),
        (in_review(Checks.RUNNING), Lane.REVIEW),
        (in_review(Checks.PASSED), Lane.REVIEW),
        (in_review(Checks.PASSED, state="merged"), Lane.DONE),
        (RUNNING.but(state=State.TERMINATED, reason="killed"), Lane.DONE),
    ],
)
def test_a_session_with_no_ask_stands_by_what_it_does(session, lane):
    assert lane_of(session, asked=False) is lane


@pytest.mark.parametrize("status", Status)
def test_only_an_ask_makes_a_session_need_a_person(status, monkeypatch):
    monkeypatch.setattr(Session, "status", status)
    assert lane_of(RUNNING, asked=False) is not Lane.PERSON
    assert lane_of(RUNNING, asked=True) is Lane.PERSON


def test_an_ask_that_is_only_news_holds_nothing_up():
    asks = [an_ask("schedule_spawned"), an_ask("permission")]
    assert holding_up(RUNNING.id, asks) == asks[1:]


@pytest.mark.parametrize(
    ("chosen", "found"),
    [
        (Filter(" REDIRECT  login ", project="api"), True),
        (Filter("Übersetzung"), True),
        (Filter("stuck @lead"), True),
        (Filter('"login redirect"'), True),
        (Filter("working"), False),
        (Filter("login logout"), False),
        (Filter(parcelle="billing"), False),
    ],
)
def test_the_filter_wants_every_word_in_the_task_the_status_or_the_owner(chosen, found):
    session = RUNNING.but(state=State.STUCK, task=f"Fix the login redirect\n{'and so on ' * 500}übersetzung")
    assert chosen.admits(findable(session, [], Lane.WAITING)) is found


def test_a_hold_names_the_other_session_by_its_title():
    other = "api--api-00aa11"
    held = RUNNING.but(holds={"after": f"Waits for {other} to merge."}, names={other: "“Add search”"})
    assert news_of(held) == "Waits for “Add search” to merge."


@pytest.mark.parametrize(
    ("parts", "decides"),
    [
        ([Part(style="code", text="pytest -x\nrm -r END")], True),
        ([Part(style="code", text=f"echo{' ' * 500}; rm -r END")], False),
        ([Part(style="code", text="ls" + "\n" * 20 + "rm -r END")], False),
        ([Part(style="diff", text="+line\n" * 40 + "+END")], False),
        ([*[Part(text="A fact\nand another")] * 15, Part(text="END")], False),
    ],
)
def test_a_tile_offers_to_decide_only_what_it_shows_whole(parts, decides):
    ask = an_ask("permission", *parts)
    html = asked_html(ask, ask_card(ask), "/whole")
    assert ("END" in html, "decide:" in html, 'href="/whole"' not in html) == (decides,) * 3


@pytest.mark.parametrize("kind", kinds())
def test_a_viewer_gets_no_button_that_decides_and_an_approver_gets_all(kind):
    ask = an_ask(kind)
    card, find = ask_card(ask), {ask.id: ask}.get
    assert {b.label for b in usable(card, an_actor(Role.VIEWER), find, {}.get).buttons} <= {"View diff"}
    assert usable(card, an_actor(Role.APPROVER), find, {}.get) == card


@pytest.mark.parametrize(
    ("action", "least"),
    [
        ("diff:s", Role.VIEWER),
        ("kill:s", Role.OPERATOR),
        ("revert:s:1", Role.OPERATOR),
        ("pass:s:1", Role.OPERATOR),
        ("grants:g:revoke", Role.OPERATOR),
        ("decide:0a1b2c3d:changes", Role.OPERATOR),
        ("decide:0a1b2c3d:approve", Role.APPROVER),
        ("next:0a1b2c3d:approve", Role.APPROVER),
        ("snooze:0a1b2c3d", Role.APPROVER),
        ("merges:1-abcd", Role.APPROVER),
        ("schedule:nightly:run", Role.ADMIN),
    ],
)
def test_a_button_is_for_those_with_the_role_that_it_needs(action, least):
    find = {"0a1b2c3d": an_ask("needs_approval")}.get
    offered = [role for role in Role if may_click(an_actor(role), action, find, {}.get)]
    assert offered == [role for role in Role if role.covers(least)]


@pytest.mark.parametrize(
    ("quorum", "votes", "offered"),
    [
        (Quorum(), (), True),
        (Quorum(count=2, eligible=("Dev", "lead")), ("lead",), True),
        (Quorum(count=2, eligible=("dev", "lead")), ("dev",), False),
        (Quorum(count=2, eligible=("ana", "lead")), (), False),
        (Quorum(count=1, eligible=(), barred="dev"), (), False),
    ],
)
def test_approve_is_offered_only_where_it_would_count(quorum, votes, offered):
    ask, session = an_ask("needs_approval"), in_review(Checks.PASSED)
    session = session.but(merge_request=session.request.but(quorum=quorum, votes=votes))
    card = usable(ask_card(ask), an_actor(Role.APPROVER), {ask.id: ask}.get, {session.id: session}.get)
    actions = [button.action for button in card.buttons]
    assert (f"decide:{ask.id}:approve" in actions) is offered
    assert f"decide:{ask.id}:changes" in actions


@pytest.mark.parametrize(
    ("pipeline", "tone"),
    [
        (Pipeline(checks=Checks.PASSED), "good"),
        (Pipeline(checks=Checks.PASSED, unread=("check runs",)), "attention"),
        (Pipeline(checks=Checks.FAILED, unread=("check runs",)), "bad"),
        (Pipeline(checks=Checks.NONE, missing=True), "attention"),
    ],
)
def test_checks_are_green_only_if_all_were_seen_to_pass(pipeline, tone):
    assert checks_verdict(pipeline)[1] == tone


@pytest.mark.parametrize(
    ("action", "asks"),
    [("kill:s", True), ("revert:s:1", True), ("decide:a:kill", True), ("decide:a:allow", False)],
)
def test_kill_and_revert_ask_first(action, asks):
    assert ("data-confirm" in buttons_html((Button(label="Do it", action=action),))) is asks


def test_a_decided_card_has_its_outcome_as_text_and_no_buttons():
    card = Card(buttons=(Button(label="<b>", action="decide:a:allow"),))
    html = card_html(card, outcome=Outcome("Allowed by <b>", "good"))
    assert "Allowed by &lt;b&gt;" in html
    assert "<b>" not in html
    assert "decide:" not in html


@pytest.mark.parametrize("style", ["code", "diff"])
def test_a_command_cannot_be_drawn_in_another_order_than_it_runs(style):
    html = card_html(Card(parts=(Part(style=style, text="ls\necho \u202e; rm -r ~"),)))
    assert "echo &lt;U+202E&gt;; rm -r ~" in html
    assert "ls\n" in html


def test_each_block_of_code_gets_one_copy_button_and_a_typed_tag_gets_none():
    html = markdown('<pre>a</pre> `</pre>`\n\n```"><pre>\n</pre><b>\n```\n\n    indented')
    assert html.count('class="copy"') == html.count("<pre>") == 2
    assert "<b>" not in html
