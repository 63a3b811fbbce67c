"""Titles, descriptions, templates and screenshots, with no forge."""

import pytest
from markdown_it import MarkdownIt

from pinard_core.config.schema import PersonSettings
from pinard_core.features.descriptions.model import screenshots
from pinard_core.features.descriptions.model.text import merge_message, proposal, unwritten, without_orders
from pinard_core.model.cards import Attachment
from pinard_core.model.events import FileShared
from pinard_core.model.forge import (
    Approval,
    Author,
    Checks,
    MergeRequest,
    Pipeline,
    Screenshots,
    Snapshot,
    WriteUp,
)
from pinard_core.model.limits import MB
from pinard_core.model.sessions import Work
from pinard_core.plugins.forges.common.descriptions import Wording, first_wording, reworded
from pinard_core.plugins.forges.common.text import with_block
from pinard_core.worker.git.describing import choose
from tests.support.records import a_session

BREAK = "\N{ZERO WIDTH SPACE}"
WORKED = a_session(task="hey can u fix it", summary="Done.", work=Work(head="a", subject="Keep the query"))
SAID = WriteUp(title="Keep the query on redirect", description="## Why\nIt was lost.", merged=0)
OPEN = MergeRequest(seen=Snapshot(number=1, head="a", url="u", pipeline=Pipeline(checks=Checks.NONE)))


def proposed(title=SAID.title, description=SAID.description):
    return proposal(WORKED.but(issue=7, write_up=SAID.but(title=title, description=description)), "main")


def test_with_no_write_up_the_words_are_still_the_agents():
    plain, private = (proposal(WORKED.but(private=private), "main") for private in (False, True))
    assert plain.title == private.title == "Keep the query"
    assert plain.description == f"Done.\n\n{private.description}"
    assert private.description == f"Asked for by lead, in the Pinard session {WORKED.id}."


def test_a_linear_issues_key_is_in_the_title_once():
    session = WORKED.but(issue=12, issue_apart=True, issue_url="https://linear.app/acme/issue/ENG-12/query")
    assert proposal(session, "main").title == "Keep the query (ENG-12)"
    assert (
        proposal(session.but(write_up=SAID.but(title="ENG-12: Keep it")), "main").title == "ENG-12: Keep it"
    )


def test_a_write_up_serves_until_its_work_is_merged():
    session = WORKED.but(write_up=SAID, merge_request=OPEN)
    assert (proposal(session, "main").title, unwritten(session)) == (SAID.title, SAID)
    later = session.but(merged_heads=("a",))
    assert (proposal(later, "main").title, unwritten(later)) == ("Keep the query", None)


@pytest.mark.parametrize(
    "changes",
    [
        {"branch": "theirs"},
        {"write_up": SAID.but(merged=None)},
        {"write_up": SAID.but(written=1)},
        {"merge_request": OPEN.but(untracked=True)},
    ],
)
def test_what_is_not_written(changes):
    assert unwritten(WORKED.but(write_up=SAID, merge_request=OPEN).but(**changes)) is None


@pytest.mark.parametrize("title", ["WIP: Do it", "[Draft] wip: Do it", "(draft) Do it"])
def test_a_title_makes_no_draft(title):
    assert proposed(title).title == "Do it"


@pytest.mark.parametrize(
    "text",
    [
        "Closes |#12",
        "fix: |acme/web#3",
        "**Resolves** |[#4](u)",
        "implements issue |https://example.invalid/a/-/issues/9",
        "Fixed\n|ENG-12",
        "Tidy [|skip ci]",
        "Fix UTF-8 names, fix the prefix #3, see #4",
    ],
)
def test_agents_words_close_and_skip_nothing(text):
    assert without_orders(text.replace("|", "")) == text.replace("|", BREAK)


def test_the_merge_has_the_forges_title_and_credits_who_asked():
    request = OPEN.but(seen=OPEN.seen.but(title="A person's title"))
    session = WORKED.but(
        write_up=SAID, merge_request=request, author=Author(name="lead", email="l@x.invalid")
    )
    assert merge_message(session, Approval(commit="a", by="admin")).split("\n\n") == [
        f"Merge {session.branch}: A person's title",
        f"Asked for by lead, in the Pinard session {session.id}. Approved by admin.",
        "Co-authored-by: lead <l@x.invalid>",
    ]


def test_rewording_keeps_pinards_lines_and_what_people_added():
    title, text = first_wording(proposed())
    text = with_block(text, "Approved by lead.").replace("\n", "\r\n") + "\r\nMind the cache."
    new, kept = reworded(Wording(title, text), proposed("Better", "Fuller."))
    assert (new.title, kept) == ("Better", ())
    assert new.description.startswith("Fuller.\n\n<!-- pinard:written:")
    assert new.description.partition("-->")[2] == text.partition("-->")[2]
    assert reworded(new, proposed("Better", "Fuller.")) == (new, ())


def test_rewording_leaves_whichever_part_a_person_edited():
    first, again = first_wording(proposed()), proposed("Better", "Fuller.")
    new, kept = reworded(first._replace(title="Theirs"), again)
    assert (new.title, new.description[:7], kept) == ("Theirs", "Fuller.", ("title",))
    new, kept = reworded(first._replace(description=first.description.replace("lost", "dropped")), again)
    assert (new.title, "dropped" in new.description, kept) == ("Better", True, ("description",))
    assert reworded(Wording("Theirs", "All new"), again) == (("Theirs", "All new"), ("title", "description"))


@pytest.mark.parametrize("text", ["```py\nopen", "<!-- open", "<!-- pinard:written:a:b -->\n/merge"])
def test_agents_text_cannot_swallow_or_forge_pinards_lines(text):
    first = first_wording(proposed(description=text))
    assert MarkdownIt().render(first.description).endswith("<p>Closes #7</p>\n")
    assert "\n/merge" not in first.description
    assert reworded(first, proposed(description="New."))[0] == first_wording(proposed(description="New."))


GITHUBS, GITLABS = ".github/PULL_REQUEST_TEMPLATE.md", ".gitlab/merge_request_templates/Default.md"
BUG, DOCS = ".gitlab/merge_request_templates/Bug.md", ".gitlab/merge_request_templates/Docs.md"


@pytest.mark.parametrize(
    ("paths", "scm", "chosen"),
    [
        ([GITHUBS, GITLABS, BUG], "gitlab", GITLABS),
        ([GITLABS, "pull_request_template.md"], "github", "pull_request_template.md"),
        ([GITHUBS, ".gitea/pull_request_template.md"], "gitea", ".gitea/pull_request_template.md"),
        (["README.md", "docs/Pull_Request_Template.md"], "local", "docs/Pull_Request_Template.md"),
        ([BUG], "gitlab", BUG),
        ([BUG, DOCS, "README.md"], "gitlab", ""),
    ],
)
def test_which_template(paths, scm, chosen):
    assert choose(paths, scm) == chosen


@pytest.mark.parametrize("email", ["lead", "Lead <l@x.invalid>", "a@b\nc"])
def test_an_email_is_an_address_alone(email):
    with pytest.raises(ValueError, match="an address alone"):
        PersonSettings(role="viewer", email=email)


def turn(shots, before, work, *names, size=1):
    for name in names:
        kind = "image/png" if name.endswith(".png") else "image/svg+xml"
        file = Attachment(id="0" * 32, name=name, media_type=kind, size=size)
        shots = screenshots.after_sharing(shots, FileShared(file=file))
    return screenshots.after_turn(shots, before, work)


def named(shots):
    return shots.commit, [image.file.name for image in shots.images]


def test_screenshots_belong_to_the_commit_that_their_turn_ended_on():
    none, first, second = Work(), Work(head="a"), Work(head="b")
    assert turn(Screenshots(), none, none, "bug.png") == Screenshots()
    shots = turn(Screenshots(), none, first, "one.png", "logo.svg", "one.png")
    shots = turn(shots, first, first.but(uncommitted=("two.png",)), "two.png")
    assert named(shots) == named(turn(shots, first, second)) == ("a", ["one.png", "two.png"])
    assert named(turn(shots, first, second, "three.png")) == ("b", ["three.png"])


@pytest.mark.parametrize("left", [{"uncommitted": ("page.css",)}, {"push_error": "Refused."}])
def test_screenshots_of_work_that_has_no_commit_wait_for_it(left):
    first, unfinished = Work(head="a"), Work(head="a", **left)
    shots = turn(turn(Screenshots(), first, unfinished, "new.png"), unfinished, unfinished)
    assert not shots.images
    assert named(turn(shots, unfinished, Work(head="b"))) == ("b", ["new.png"])


def test_a_card_names_the_images_that_it_cannot_show():
    shots = turn(Screenshots(), Work(), work := Work(head="a"), *(f"{n}.png" for n in range(5)))
    [part] = screenshots.evidence(turn(shots, work, work, "huge.png", size=6 * MB)).parts
    assert [image.file.name for image in part.images] == ["1.png", "2.png", "3.png", "4.png"]
    assert [line.split()[0] for line in part.text.splitlines() if "thread" in line] == ["0.png", "huge.png"]
