"""Lays out the Diff tab, lists its files, and keeps all around them current. `review.js` does the rest."""

import json

from markupsafe import Markup
from nicegui import ui
from nicegui.events import GenericEventArguments

from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import card_html, h
from pinard_bot.web.pages.regions import Region, box
from pinard_bot.web.pages.review import panels
from pinard_bot.web.pages.review.answers import Answers, query_diff
from pinard_bot.web.pages.review.files import boxes_html, tree_html
from pinard_bot.web.pages.review.shown import ask_about, is_current, notes_on, proposed, shown_for
from pinard_core.model.asks import Ask
from pinard_core.model.errors import PinardError
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session
from pinard_core.model.workspaces.diffs import MOST_PART_FILES, MOST_PLACES, PART_PATCHES, Diff

_MOST_FILES = 10_000


class ReviewTab:
    def __init__(self, page: Page, session: Session) -> None:
        self._page, self._session, self._opened_at = page, session, proposed(session)
        self._shown = shown_for(session, page.client.request.query_params)
        self._answers: Answers | None = None
        # Until every file is on the page, there is nothing to approve.
        self._listed = False
        with box("section.diff.review", aria_label="Review"):
            with box(".review-head"):
                self._views = Region("nav.review-views")
                self._totals = Region(".review-totals", h("span.muted", "Loading…", role="status"))
            with box("details.review-tree"):
                Region("summary", Markup("Files"))
                Region("", panels.FILTER)
                self._tree = Region("nav")
            with box(".review-main"):
                with box(".review-evidence", id="evidence"):
                    self._evidence, self._notes = Region(), Region(".review-notes")
                self._files = box(".review-files")
            with box(".review-foot"):
                if page.steers:
                    Region("", panels.REQUEST_FORM)
                self._news = Region(".review-news")
                self._news.element.props["role"] = "status"
                with box(".review-bar"):
                    self._status = Region(".review-status")
                    if page.steers:
                        Region(".review-act", panels.REQUEST_BUTTON)
                    self._approve = Region(".review-act.review-approve")
        self._draw()
        ui.on("review", self._asked)
        page.on_change(self._changed)
        page.run(self._list_files)

    async def _list_files(self) -> None:
        part = self._shown.part.but(most_files=MOST_PART_FILES)
        try:
            diff = await query_diff(self._page, self._shown.session, part)
            self._answers, files = Answers(self._page, self._shown, diff), list(diff.files)
            self._totals.show(panels.totals_html(self._shown, diff))
            self._add(boxes_html(diff.files, 0) + self._start(diff))
            self._tree.show(tree_html(files))
            while diff.next and diff.next < _MOST_FILES:
                part = part.but(base=diff.base, head=diff.head, start=diff.next)
                diff = await query_diff(self._page, self._shown.session, part)
                self._add(boxes_html(diff.files, len(files)))
                files += diff.files
        except PinardError as error:
            self._totals.show(panels.trouble_html(self._shown, str(error)))
            return
        if left := diff.file_count - len(files):
            self._add(h("p.diff-remark", f"And {left:,} more files, which `pinard diff` lists."))
        self._tree.show(tree_html(files))
        self._listed = True
        self._draw()

    def _add(self, boxes: Markup) -> None:
        with self._files:
            Region("", h("review-files", boxes))

    def _start(self, diff: Diff) -> Markup:
        """The element that starts the script, and tells it what is on the screen."""
        shown, page = self._shown, self._page
        facts = {
            "key": f"{page.visit.actor.name} {shown.session}",
            "base": diff.base,
            "head": diff.head,
            "since": shown.since,
            "current": is_current(shown, self._session),
            "steers": page.steers,
            "mostPaths": PART_PATCHES,
            "mostComments": MOST_PLACES,
        }
        return h("review-start", facts=json.dumps(facts))

    def _changed(self, record: Stored) -> None:
        if isinstance(record, Session) and record.id == self._session.id:
            self._session = self._page.redacted(record)
            self._draw()
        elif isinstance(record, Ask) and record.session == self._session.id:
            self._draw()

    def _draw(self) -> None:
        page, shown, session = self._page, self._shown, self._session
        ask, actor = ask_about(shown, page.view.live(Ask).values()), page.visit.actor
        card = panels.evidence_card(shown, session, ask, actor)
        self._views.show(panels.views_html(shown, session))
        self._evidence.show(card_html(page.clean(card)) if card else Markup())
        self._notes.show(panels.notes_html(notes_on(shown, session), page.redact))
        self._news.show(panels.news_html(shown, session, self._opened_at))
        self._status.show(panels.status_html(shown, session, ask, card))
        self._approve.show(panels.approve_html(shown, session, ask if self._listed else None, actor))

    async def _asked(self, event: GenericEventArguments) -> None:
        if self._answers:
            answer = await self._answers.answer(event.args, self._session)
            if not self._page.client.is_deleted:
                ticket = int(event.args["ticket"])
                self._page.client.run_javascript(f"pinard.answerReview({ticket}, {json.dumps(answer)})")
