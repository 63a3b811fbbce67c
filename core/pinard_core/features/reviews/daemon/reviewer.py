"""Starts the session that reviews, and takes its findings.

Its checkout is of the target, and it only reads. The change reaches it as quoted text alone, because agents
take rules, hooks and tools from the files around them, and code that it ran could call its tool.
"""

import secrets

from pinard_core.agent_side.tools import Findings
from pinard_core.config.fleet import Reviews
from pinard_core.daemon.context import Daemon
from pinard_core.features.reviews import views
from pinard_core.features.reviews.daemon.requests import check_open
from pinard_core.features.reviews.model import MOST_FINDINGS, Review, located, most_serious, unseen
from pinard_core.features.sessions.daemon import drafts
from pinard_core.features.sessions.daemon.drafts import SpawnOptions
from pinard_core.features.sessions.daemon.reading import check_can_be_held
from pinard_core.host.diffs import Comparison
from pinard_core.host.previews import Previews
from pinard_core.model.errors import Refused
from pinard_core.model.forge import Snapshot
from pinard_core.model.limits import ATTACHMENT_BYTES
from pinard_core.model.messages import InboxMessage
from pinard_core.model.sessions import REVIEWER, Session
from pinard_core.model.text import plural
from pinard_core.plugins.protocols.scm import overview

_MOST_FILES = 300
_MOST_LINES = 5000


def settings(daemon: Daemon, vigne: str) -> Reviews:
    return (vigne in daemon.config.vignes and daemon.vigne(vigne).review) or Reviews()


async def start(daemon: Daemon, review: Review) -> None:
    author = daemon.store.get(Session, review.author) if review.author else None
    if author:
        seen = author.request.seen.but(head=review.commit, branch=author.branch, target=author.target)
    else:
        seen = check_open(await overview(daemon.forges.scm(review.vigne), review.number))
    reviewer = await _draft(daemon, review, seen, author)
    purpose = author.task if author else f"{seen.title}\n\n{seen.description}"
    message, lacking = await _message(daemon, reviewer, seen, purpose)
    with daemon.store.change() as change:
        change.save(reviewer)
        change.send(reviewer, message)
        review = review.but(commit=seen.head, url=seen.url, agent=reviewer.agent, unseen=lacking)
        change.save(review.but(stage="running", reviewer=reviewer.id))


async def _draft(daemon: Daemon, review: Review, seen: Snapshot, author: Session | None) -> Session:
    usual = settings(daemon, review.vigne)
    # A model is named for one agent.
    model = review.model or (usual.model if review.agent in ("", usual.agent) else "")
    options = SpawnOptions(
        author.started_by if author else review.by,
        review.origin,
        agent=review.agent or usual.agent,
        model=model,
        parcelle=author.parcelle if author else "",
        target=seen.target,
    )
    id = REVIEWER + secrets.token_hex(4)
    session = await drafts.draft(daemon, review.vigne, f"Review merge request !{seen.number}", options, id)
    await check_can_be_held(daemon, session.agent, sandboxed=session.sandboxed)
    return session.but(post="reviewer", paid_by=review.author, private=bool(author and author.private))


async def _message(
    daemon: Daemon, reviewer: Session, seen: Snapshot, purpose: str
) -> tuple[InboxMessage, int]:
    """The reviewer's one message, and how many files it does not show whole."""
    previews = _previews(daemon, reviewer.but(branch=seen.branch))
    base = await previews.fetch(seen)
    fork = await previews.git("merge-base", base, seen.head)
    comparison = Comparison(previews.git, daemon.vignoble.env, fork, seen.head)
    files = await comparison.files()
    lines, unread = await comparison.patches(files, _MOST_FILES, _MOST_LINES)
    lacking = sorted({*unread, *unseen(files, lines)})
    patches = {file.path: views.numbered(file, lines.get(file.path, ())) for file in files}
    text, attach = views.brief(purpose, patches, lacking)
    message = InboxMessage(type="review", message=daemon.redact(text))
    if attach:
        if len(whole := "\n\n".join(patches.values()).encode(errors="replace")) > ATTACHMENT_BYTES:
            raise Refused("The change is too large to review.")
        message = message.but(attachments=(await daemon.bus.put_file(views.DIFF_FILE, "text/plain", whole),))
    return message, len(lacking)


async def take_findings(daemon: Daemon, reviewer: Session, given: Findings) -> str:
    """Add to what it has reported. No later call can take a finding back."""
    commit, previews = _running(daemon, reviewer).commit, _previews(daemon, reviewer)
    new, surplus = most_serious(given.findings)
    new = [each.but(file=each.file.removeprefix(f"{reviewer.workspace}/").removeprefix("./")) for each in new]
    lengths = await previews.lengths(commit, {each.file for each in new})
    with daemon.store.change() as change:
        review = _running(daemon, reviewer)
        kept, more = most_serious([*review.findings, *(located(each, lengths) for each in new)])
        # The worker repeats a call whose answer was lost.
        left_out = max(review.left_out, surplus) + more
        change.save(review.but(reported=True, findings=tuple(kept), left_out=left_out))
    limit = f" Only the {MOST_FINDINGS} most serious are kept." if left_out else ""
    return f"Recorded, with {plural(len(kept), 'finding')}.{limit} End your turn now."


def _running(daemon: Daemon, reviewer: Session) -> Review:
    for review in daemon.store.live(Review).values():
        if review.reviewer == reviewer.id and review.stage == "running":
            return review
    raise Refused("This review is over.")


def _previews(daemon: Daemon, session: Session) -> Previews:
    git_env = daemon.forges.scm(session.vigne).git_env(session.push_url)
    return Previews(session, daemon.vigne(session.vigne).path, daemon.vignoble.env, git_env)
