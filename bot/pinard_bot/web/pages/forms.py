"""The pages that are one form: a new session, and the command box."""

import json

from markupsafe import Markup

from pinard_bot.model.cards import help_card
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import card_html, draft, empty, field, h, session_path
from pinard_bot.web.pages.regions import Region, Rows
from pinard_core.model.cards import Card
from pinard_core.model.record import Stored
from pinard_core.model.sessions import Session

_MOST_ANSWERS = 50


def spawn(page: Page) -> None:
    if not page.steers:
        Region("", empty("You can look, but not start work", "Ask an admin for the operator role."))
        return
    projects = h("select", [h("option", name) for name in page.view.directory.vignes], name="project")
    task = draft("spawn", rows=7, autofocus=True, placeholder="What should the agent do?")
    options = [
        field(name.title(), h("input", name=name, placeholder=default, autocapitalize="off"))
        for name, default in (
            ("agent", "The project's"),
            ("model", "The agent's"),
            ("parcelle", "The project's"),
        )
    ]
    form = h(
        "form.panel",
        field("Project", projects),
        field("Task", task, "Plain words, or issues: #12 #13, ENG-12, or an address."),
        h(".fields", options),
        h(".buttons", h("small.grow", "Ctrl+Enter starts it."), h("button.button.primary", "Start")),
        data_action="spawn",
    )
    Region("", form)

    def open_when_started(record: Stored) -> None:
        if isinstance(record, Session) and record.origin.message in page.submitted:
            page.submitted.clear()
            path = json.dumps(session_path(record.id))
            # The page may be gone before the answer that would clear the draft.
            page.client.run_javascript(f"sessionStorage.removeItem('draft spawn'); location.assign({path})")

    page.on_change(open_when_started)


def command(page: Page) -> None:
    line = h(
        "input",
        name="text",
        required=True,
        autofocus=True,
        autocomplete="off",
        autocapitalize="off",
        aria_label="Command",
        placeholder="Any chat command",
        data_key="/",
    )
    Region("", h("form.prompt", line, h("button.button.primary", "Run"), data_action="command"))
    rows = Rows(".stack", role="log")
    Region("", card_html(help_card(page.view.directory.vignes).but(title="Commands")))
    answers: list[tuple[str, Markup]] = []

    def show(id: str, card: Card) -> None:
        # The newest command is on top, with its answers in their order.
        place = sum(key.startswith(id) for key, _ in answers)
        answers.insert(place, (f"{id} {place}", card_html(card)))
        del answers[_MOST_ANSWERS:]
        rows.show(dict(answers))

    page.show_answer = show
