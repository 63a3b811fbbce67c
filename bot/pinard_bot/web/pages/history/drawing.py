"""A history's entries, a running turn and the queued messages, as HTML."""

from collections.abc import Callable

from markupsafe import Markup

from pinard_bot.web.pages.history.entries import Entry, message_card
from pinard_bot.web.pages.markup import Child, badge, buttons_html, h, markdown, moment, part_html
from pinard_core.features.sessions.queued import QueuedMessage
from pinard_core.model.cards import Card
from pinard_core.model.messages import Output

_STEP_STATES = {"✓": "done", "→": "doing"}


def entry_html(entry: Entry) -> Markup:
    card = entry.card
    if entry.voice == "step":
        line = h(".byline", h("strong", entry.who), entry.about and h("span", entry.about))
        details = [h("p", part.text) for part in card.parts]
        return h(".step", moment(entry.at, clock=True), h("", line, details), data_tone=card.tone)
    about = entry.about and h("span", entry.about)
    return h(
        ".message",
        None if entry.continues else byline(entry.who, about, moment(entry.at, clock=True)),
        _body(card),
        data_voice=entry.voice,
        data_tone=card.tone,
    )


def byline(who: str, *after: Child) -> Markup:
    avatar = h("i.avatar", data_letter=who[:1].upper(), aria_hidden="true")
    return h(".byline", avatar, h("strong", who), after)


def _body(card: Card) -> Markup:
    footer = card.footer and h("small", card.footer)
    below = (card.buttons or footer) and h(".line", buttons_html(card.buttons), footer)
    return h(".said", map(part_html, card.parts), below) if card.parts or below else Markup()


def queued_html(message: QueuedMessage, clean: Callable[[Card], Card]) -> Markup:
    footer = "The rest shows when the agent gets it." if message.cut else ""
    return h(
        ".message",
        byline(message.sender, badge("Queued", "attention"), moment(message.timestamp, clock=True)),
        _body(clean(message_card(message.text, message.files, footer))),
        data_voice="person",
        data_queued=True,
    )


def output_html(output: Output, redact: Callable[[str], str]) -> Markup:
    text = redact(output.text)
    if output.kind == "plan":
        steps = [h("li", line, data_state=_STEP_STATES.get(line[:1])) for line in text.splitlines()]
        return h("ul.checklist", steps)
    return markdown(text) if output.kind == "text" else h("p.call", text)
