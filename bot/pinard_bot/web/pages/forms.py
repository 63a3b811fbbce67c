"""The pages that are one form: a new session, and the command box."""

import json
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from pinard_bot.model.vocabulary import EVERYDAY, TOPICS, usage
from pinard_bot.web.pages.frame import Page
from pinard_bot.web.pages.markup import card_html, draft, empty, facts, field, h, session_path
from pinard_bot.web.pages.regions import Region, Rows
from pinard_core.model.cards import Card
from pinard_core.model.record import Stored
from pinard_core.model.roles import Actor, Directory, Role
from pinard_core.model.sessions import Session
from pinard_core.verbs import Verb

_MOST_ANSWERS = 50
_MOST_RECENT = 100
# The drafts that a start clears. The project stays for the next task.
_CLEARED = ("draft spawn", "draft spawn agent", "draft spawn model", "draft spawn parcelle")


async def spawn(page: Page) -> None:
    if not page.steers:
        Region("", empty("You can look, but not start work", "Ask an admin for the operator role."))
        return
    sessions = [*await page.lately_ended(Session, _MOST_RECENT), *page.view.live(Session).values()]
    Region("", spawn_form(page.view.directory, [each for each in sessions if not each.private]))

    def open_when_started(record: Stored) -> None:
        if isinstance(record, Session) and record.origin.message in page.submitted:
            page.submitted.clear()
            path = json.dumps(session_path(record.id))
            # The page may be gone before the answer that would clear the draft.
            forget = f"for (const key of {json.dumps(_CLEARED)}) sessionStorage.removeItem(key)"
            page.client.run_javascript(f"{forget}; location.assign({path})")

    page.on_change(open_when_started)


def spawn_form(directory: Directory, recent: Sequence[Session]) -> Markup:
    """The form. It offers the models and workstreams of the configuration and of those sessions."""
    projects = h("select", [h("option", name) for name in directory.vignes], name="project")
    agents = [h("option", "The project's", value=""), *(h("option", name) for name in directory.agents)]
    models = {(agent, model) for agent, named in directory.agents.items() for model in named}
    models |= {(session.agent, session.model) for session in recent if session.model}
    offered = [h("option", value=model, label=agent) for agent, model in sorted(models)]
    used = {each.parcelle for each in recent if each.parcelle != each.vigne and not each.conducts}
    parcelles = [h("option", value=name) for name in sorted({*directory.parcelles, *used})]
    task = draft("spawn", rows=8, autofocus=True, placeholder="What should the agent do?")
    return h(
        "form.panel",
        field("Project", _kept("project", projects)),
        field("Task", task, "Plain words, or issues: #12 #13, ENG-12, or an address."),
        h(
            ".fields",
            field("Agent", _kept("agent", h("select", agents, name="agent", aria_label="Agent"))),
            field("Model", _choose_or_type("model", "The agent's", offered)),
            field("Workstream", _choose_or_type("parcelle", "The project's", parcelles)),
        ),
        h(".buttons", h("small.grow", "Ctrl+Enter starts it."), h("button.button.primary", "Start")),
        data_action="spawn",
    )


def _kept(name: str, *control: Markup) -> Markup:
    return h("kept-draft", control, key=f"spawn {name}")


def _choose_or_type(name: str, default: str, options: list[Markup]) -> Markup:
    line = h(
        "input", name=name, list=f"{name}s", placeholder=default, autocapitalize="off", autocomplete="off"
    )
    return _kept(name, line, h("datalist", options, id=f"{name}s"))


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
    kept = h("kept-draft.grow", line, key="command")
    Region("", h("form.prompt", kept, h("button.button.primary", "Run"), data_action="command"))
    rows = Rows(".stack", role="log")
    Region("", commands_html(page.visit.actor))
    answers: list[tuple[str, Markup]] = []

    def show(id: str, card: Card) -> None:
        # The newest command is on top, with its answers in their order.
        place = sum(key.startswith(id) for key, _ in answers)
        answers.insert(place, (f"{id} {place}", card_html(card)))
        del answers[_MOST_ANSWERS:]
        rows.show(dict(answers))

    page.show_answer = show


def commands_html(actor: Actor) -> Markup:
    """The commands that this person may give: the everyday ones explained, and the rest by topic."""

    def allowed(verbs: Mapping[str, Verb]) -> list[str]:
        return [name for name, verb in verbs.items() if actor.may(Role(verb.role))]

    return h(
        ".panel.commands",
        facts({usage(name): EVERYDAY[name].meaning for name in allowed(EVERYDAY)}),
        facts({topic: ", ".join(allowed(verbs)) for topic, verbs in TOPICS.items()}),
        h("small", "Type help VERB or help TOPIC for more. Any unique part names a session."),
    )
