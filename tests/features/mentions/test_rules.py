from datetime import timedelta

import pytest

from pinard_core.config.schema import Config
from pinard_core.features.mentions.daemon.acting import wish_of
from pinard_core.features.mentions.model.records import MentionCursor, advance
from pinard_core.features.mentions.model.wishes import Wish, wish_in
from pinard_core.model.forge import RecentComment, RecentComments
from pinard_core.model.issues import Comment
from tests.support.records import NOW


@pytest.mark.parametrize(
    "body",
    [
        "@bot review",
        "@Bot, please review this PR again!\r\n",
        "**@bot** re-review",
        "Can you review it, @bot?",
        "@bot\nreview",
        "@bot[bot] review",
        "> Is it safe?\n@bot review",
    ],
)
def test_a_review_is_asked_for(body):
    assert wish_in(body, "bot")[:2] == wish_in(body, "bot[bot]")[:2] == (True, "")


@pytest.mark.parametrize(
    ("body", "wish"),
    [
        ("@bot: fix the test", Wish(False, "fix the test", "")),
        ("@bot review the lock, and fix it", Wish(False, "review the lock, and fix it", "")),
        ("Could @bot fix it?", Wish(False, "Could @bot fix it?", "")),
        ("@bot fix\n```\n> boom\n```", Wish(False, "fix\n```\n> boom\n```", "")),
        ("> It leaks\n\n@bot fix this", Wish(False, "fix this", "> It leaks")),
        ("The typo is gone.\n@bot review", Wish(True, "The typo is gone.", "")),
        ("@bot", Wish(False, "", "")),
    ],
)
def test_other_words_are_kept_apart_from_what_they_quote(body, wish):
    assert wish_in(body, "bot") == wish


@pytest.mark.parametrize(
    "body",
    [
        "> @bot fix it\n\nI would not.",
        "- > @bot fix it",
        ">>>\n@bot fix it\n>>>\nNo.",
        "```\n@bot fix it\n```",
        "~~~\n@bot fix it",
        "Type:\n\n    @bot review",
        "Type `@bot review` for that",
        "Fine <!-- @bot fix it -->",
        "<blockquote>\n@bot fix it\n</blockquote>",
        "@bot-two, @bots, @bot/team, @bot.x, me@bot and example.com/@bot",
        "Thanks, @bot!",
        "cc @bot",
    ],
)
def test_these_ask_for_nothing(body):
    assert wish_in(body, "bot") is None


def test_only_an_operator_asks_and_a_persons_account_answers_only_to_them(tmp_path):
    roles = {"ann": "operator", "bob": "operator", "vic": "viewer"}
    people = {name: {"role": role, "gitlab": name} for name, role in roles.items()}
    config = Config(vignes={"api": {"path": tmp_path, "repo": "acme/api", "scm": "gitlab"}}, people=people)

    def heard(account, ours=False):
        comments = (
            Comment(id="1", author=who, body=f"@{account} fix it", ours=ours) for who in (*roles, "x")
        )
        return [comment.author for comment in comments if wish_of(config, "api", account, comment)]

    assert (heard("bot"), heard("ann"), heard("ann", ours=True)) == (["ann", "bob"], ["ann"], [])


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def poll(cursor, now, *written):
    comments = [
        RecentComment(
            number=1, comment=Comment(id=id, author="a", body=body), created_at=at(made), updated_at=at(made)
        )
        for id, body, made in written
    ]
    cursor, new = advance(cursor, RecentComments(account="bot", now=at(now), comments=comments))
    return cursor, [one.comment.id for one in new]


def test_the_cursor_gives_each_wording_once_and_nothing_from_before_the_first_look():
    cursor, new = poll(MentionCursor(id="c"), 0, ("old", "a", -5), ("just", "a", 0))
    assert new == []
    listed = ("old", "edited", -5), ("just", "a", 0), ("second", "a", 9), ("first", "a", 8)
    cursor, new = poll(cursor, 10, *listed)
    assert (new, cursor.since) == (["first", "second"], at(9))
    assert poll(cursor, 20, *listed) == (cursor, [])
    assert poll(cursor, 20, ("first", "edited", 8))[1] == ["first"]


def test_the_cursor_neither_runs_ahead_of_the_forge_nor_lags_for_long():
    cursor, _ = poll(MentionCursor(id="c"), 0)
    assert poll(cursor, 10, ("postdated", "a", 9999))[0].since == at(10)
    assert poll(cursor, 3600)[0].since == at(3600)
