import re

from pinard_bot.model import cards
from pinard_bot.model.calling import asker_after, calls_asker
from pinard_bot.model.cards import event_card, help_card, session_card, status_card
from pinard_bot.model.diff_cards import change_card, files_to_show
from pinard_bot.model.fitting import size, whole_text
from pinard_bot.model.grammar import parse_action
from pinard_bot.model.progress_cards import LiveTurn
from pinard_bot.model.vocabulary import VERBS
from pinard_core.features.merges.model.words import noted, opened_card
from pinard_core.model.events import Answer, AutoMerged, MrOpened, NeedsApproval, TurnEnded, TurnStarted
from pinard_core.model.forge import Checks, Pipeline, Snapshot
from pinard_core.model.messages import Output
from pinard_core.model.sessions import Origin, Runtime, State, Status, Work
from pinard_core.model.workspaces.diffs import ChangedFile, Diff, Line
from tests.support.records import a_session

THREAD = Origin(surface="slack", channel="C1", thread="1.0")


def verbs(card):
    return [parse_action(button.action).verb for button in card.buttons]


def test_a_root_offers_what_makes_sense_now():
    running = a_session(runtime=Runtime.RUNNING)
    assert verbs(session_card(running.but(state=State.WORKING, busy=True))) == ["interrupt", "kill"]
    assert verbs(session_card(running.but(state=State.IDLE))) == ["kill"]
    assert verbs(session_card(running.but(state=State.IDLE, work=Work(head="abc")))) == ["diff", "kill"]
    assert verbs(session_card(running.but(state=State.TERMINATED, reason="killed"))) == ["restore"]
    assert verbs(session_card(running.but(state=State.DONE, reason="merged"))) == []


def test_a_long_status_keeps_what_needs_a_person_and_counts_the_rest():
    sessions = [a_session(f"api--api-{number:06}") for number in range(40)]
    stuck = a_session("api--api-stuck", state=State.STUCK, runtime=Runtime.STOPPED)
    text = whole_text(status_card([*sessions, stuck], 0, ["Invite the bot."]))
    assert "41 sessions" in text
    assert "Invite the bot." in text
    assert text.index("Stuck: Fix the login redirect") < text.index("Waiting for a free worker")
    assert "And 16 more" in text


def test_help_names_every_verb_and_project():
    card = help_card(["api", "web"])
    assert VERBS.keys() <= set(re.findall(r"\w+", f"{whole_text(card)} {card.footer}"))
    assert "api, web" in whole_text(card)


def test_a_thread_repeats_only_messages_that_were_typed_elsewhere():
    turn = TurnStarted(message="m", sender="lead", excerpt="Add a test", origin=Origin(surface="cli"))
    assert whole_text(event_card(turn, a_session(), THREAD)) == "From lead (cli)\n\nAdd a test"
    assert event_card(turn.but(origin=THREAD.but(message="2.0")), a_session(), THREAD) is None
    assert event_card(turn.but(message=f"task:{a_session().id}"), a_session(), THREAD) is None
    assert event_card(turn.but(cause="pipeline_failed"), a_session(), THREAD) is None


def test_every_status_has_its_words():
    assert cards._STATUSES.keys() == set(Status)


def test_a_root_names_its_task_and_not_its_id_and_repeats_no_message_that_stands_above_it():
    session = a_session(task="fix this\nand that", subject="Login fails")
    own, joined = session_card(session), session_card(session, "joined")
    assert own.title == "Login fails"
    assert session.id not in whole_text(own) + own.footer
    assert ("and that" in whole_text(own), "and that" in whole_text(joined)) == (True, False)
    assert ("Reply in the thread" in own.footer, "Mention Pinard" in joined.footer) == (True, True)


def test_status_links_each_thread_and_cuts_no_link_to_fit():
    link = "https://discord.com/channels/" + "1" * 40
    sessions = [a_session(f"api--api-{n:06}", started_by="ana", threads={"discord": link}) for n in range(25)]
    card = status_card(sessions, 0, [], surface="discord", hidden=2, limit=2600)
    listed = whole_text(card).count(f"api · ana · {link}")
    assert size(card) <= 2600
    assert whole_text(card).endswith(
        f"And {25 - listed} more, which `pinard status` lists.\n\nNot shown: 2 private sessions."
    )
    assert "api--api" not in whole_text(card)


def test_a_long_plan_shows_the_stretch_that_is_under_way():
    turn = LiveTurn()
    steps = [*(f"✓ step {n}" for n in range(10)), "→ step 10", *(f"○ step {n}" for n in range(11, 30))]
    for kind, text in (("plan", "○ old"), ("tool", "ls"), ("plan", "\n".join(steps)), ("tool", "pytest")):
        turn.add(Output(kind=kind, text=text))
    checklist, calls = (part.text for part in turn.card(str).parts)
    assert checklist.split("\n") == ["✓ 9 earlier", *steps[9:17], "and 13 more"]
    assert calls == "• pytest"


def test_a_turn_s_end_is_told_only_if_it_needs_someone():
    def told(**fields):
        return event_card(TurnEnded(**fields), a_session(), THREAD)

    assert told() is told(outcome="interrupted", more_queued=True) is None
    assert "Interrupted" in whole_text(told(outcome="interrupted"))
    assert verbs(told(outcome="failed", error="too long", context_full=True)) == ["compact"]


def test_a_new_merge_request_is_told_only_with_a_reaction_s_message():
    card = opened_card(
        a_session(),
        Snapshot(number=1, head="a", pipeline=Pipeline(checks=Checks.NONE), url="https://forge.example/1"),
    )
    assert event_card(MrOpened(card=card), a_session(), THREAD) is None
    card = card.but(parts=noted(card.parts, "Tell QA."))
    assert event_card(MrOpened(card=card), a_session(), THREAD) == card


def test_whoever_asked_is_called_once_by_the_answer_or_by_what_their_commits_lead_to():
    session = a_session(started_by="ana")

    def calls(sender, *events, surface="slack"):
        asker, made = "", []
        for event in (TurnStarted(message="m", sender=sender, origin=Origin(surface=surface)), *events):
            called = calls_asker(event, asker, session)
            made += [(event.type, asker)] if called and asker else []
            asker = "" if called else asker_after(event, asker, "slack")
        return made

    answer, work = Answer(text="a"), Answer(text="a", committed=True)
    assert calls("ana", answer, answer, TurnEnded(outcome="failed")) == [("agent_answer", "ana")]
    assert calls("ana", work, TurnEnded(), NeedsApproval(), AutoMerged()) == []
    assert calls("ana", work, TurnEnded(), AutoMerged()) == [("auto_merged", "ana")]
    assert calls("bo", work, TurnEnded(), NeedsApproval()) == [("agent_answer", "bo")]
    assert calls("ana", TurnEnded(no_answer=True)) == [("turn_ended", "ana")]
    assert calls("ana", answer, surface="discord") == []


def test_a_large_diff_is_cut_to_its_limits_and_names_what_it_left_out():
    files = [ChangedFile(path="logo.png", binary=True)]
    files += [ChangedFile(path=f"src/f{n}.py", added=99) for n in range(199)]
    diff = Diff(file_count=300, files=tuple(files))
    lines = (Line(text="@@ -0,0 +1,99 @@"), *[Line(text="+" + "x" * 30)] * 99)
    patches = [diff.but(files=(file,), lines=lines, line_count=100) for file in files_to_show(diff)]
    *shown, rest = (card := change_card(diff, patches)).parts
    assert shown[0].label == "src/f0.py  +99 -0 (the first 60 of 100 lines)"
    assert (len(shown), rest.label) == (3, "Not shown")
    assert rest.text.startswith("logo.png  binary\nsrc/f3.py")
    assert rest.text.endswith("and 282 more files")
    assert size(card) < 6000
    assert "diff FILE" in card.footer


def test_a_diff_drops_only_the_indentation_that_a_whole_hunk_shares():
    texts = [
        "@@ -1 +1 @@",
        "         if a:",
        " ",
        "-            b",
        "+        b",
        "@@ -9 +9 @@",
        "-\tc",
        "+    c",
    ]
    file = ChangedFile(path="a.py", added=2, removed=2)
    diff = Diff(file_count=1, files=(file,), lines=tuple(Line(text=text) for text in texts), line_count=8)
    card = change_card(diff, [diff])
    assert card.parts[0].text.split("\n") == ["@@ -1 +1 @@", " if a:", " ", "-    b", "+b", *texts[5:]]
    assert not card.footer
