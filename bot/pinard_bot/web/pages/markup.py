"""Elements and cards as HTML, in which every string is text unless it was built here."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from pinard_bot.web.pages.unseen import visible_block
from pinard_core.model.asks import stem
from pinard_core.model.cards import Button, Card, Image, Part, Tone
from pinard_core.model.text import printable

Child = str | Iterable["Child"] | None

# An image would be a request to a host of the agent's choosing.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
_COPY = Markup('<button class="copy" type="button" aria-label="Copy" title="Copy"></button>')
_VOID = ("input", "img")
_DIFF_LINES = {"+": "span.added", "-": "span.removed", "@": "span.muted"}
# By verb: what a dialog says before the click is sent.
_ASKED_FIRST = {
    "kill": "This ends the session. Its work is saved first, and Restore brings it back.",
    "revert": "This opens a merge request that takes the merged change back.",
}


def h(name: str, /, *children: Child, **attributes: str | int | bool | None) -> Markup:
    """An element. `name` is "tag.class.class", and `data_x=` gives `data-x`."""
    tag, *classes = name.split(".")
    pairs = {"class": " ".join(classes) or None} | attributes
    written = "".join(
        f' {key.replace("_", "-")}="{"" if value is True else escape(value)}"'
        for key, value in pairs.items()
        if value is not None and value is not False
    )
    return Markup(
        f"<{tag or 'div'}{written}>" + ("" if tag in _VOID else f"{joined(children)}</{tag or 'div'}>")
    )


def joined(child: Child) -> Markup:
    if isinstance(child, Markup):
        return child
    if isinstance(child, str):
        return escape(printable(child))
    return Markup("").join(map(joined, child or ()))


def markdown(text: str) -> Markup:
    html = _MARKDOWN.render(printable(text))
    # Raw HTML is off, so these tags can only be the renderer's own, around a block of code.
    html = html.replace("<pre>", '<div class="copyable"><pre>').replace("</pre>", f"</pre>{_COPY}</div>")
    return h(".prose", Markup(html))


def plain(line: str) -> str:
    """A line of Markdown without its marks."""
    return "".join(token.content for token in _MARKDOWN.parseInline(line)[0].children or ())


def outside_link(label: str, url: str) -> Markup:
    """A link, if the address is a web one: it comes from a forge or an agent."""
    if url.lower().startswith(("https://", "http://")):
        return h("a", label, href=url, target="_blank", rel="noreferrer")
    return h("span", label)


def session_path(name: str, tab: str = "") -> str:
    return f"/sessions/{quote(name, safe='')}" + (f"/{tab}" if tab else "")


def moment(at: datetime | str, *, clock: bool = False) -> Markup:
    """The browser words it, in its reader's zone: as a distance from now, or as a time of day."""
    return h("local-time", at=at if isinstance(at, str) else at.isoformat(), clock=clock)


def badge(words: str, tone: str) -> Markup:
    return h("span.badge", words, data_tone=tone)


def empty(title: str, *advice: Child) -> Markup:
    return h(".empty", h("strong", title), h("p", advice))


def facts(rows: dict[str, Child]) -> Markup:
    return h("dl.facts", [h("", h("dt", name), h("dd", value)) for name, value in rows.items() if value])


def field(label: str, control: Markup, hint: str = "") -> Markup:
    return h("label.field", h("span", label), control, hint and h("small", hint))


def draft(key: str, **attributes: str | int | bool) -> Markup:
    """A text box whose words outlast a redraw, a reload and a refusal."""
    return h("kept-draft", h("textarea", name="text", required=True, **attributes), key=key)


class Outcome(NamedTuple):
    """How a card's ask closed."""

    words: str
    tone: Tone


def card_html(card: Card, above: Child = None, outcome: Outcome | None = None) -> Markup:
    """A card. An outcome takes the place of its buttons."""
    return h(
        "article.card",
        above,
        card.title and h("h3", card.title),
        map(part_html, card.parts),
        outcome_html(outcome, card.buttons) if outcome else buttons_html(card.buttons),
        card.footer and h("footer", card.footer),
        data_tone=outcome.tone if outcome else card.tone,
        data_decided=bool(outcome),
    )


def folded_html(card: Card, key: str = "", outcome: Outcome | None = None) -> Markup:
    """A card that shows its title alone, until it is opened. It then stays open through a redraw."""
    summary = h("summary", card.title, outcome and h("span", outcome.words))
    folded = h(
        "details.folded", summary, card_html(card.but(title=""), None, outcome), data_decided=bool(outcome)
    )
    return h("kept-open", folded, key=key or card.title)


def outcome_html(outcome: Outcome, buttons: tuple[Button, ...]) -> Markup:
    # Unseen shapes of the buttons keep the card's height, so that nothing below it moves.
    shapes = [h("span.button", data_label=button.label) for button in buttons]
    return h(".outcome", h("p", outcome.words, role="status"), h(".buttons", shapes, aria_hidden="true"))


def buttons_html(buttons: tuple[Button, ...]) -> Markup:
    return h(".buttons", map(_button, buttons)) if buttons else Markup()


def _button(button: Button) -> Markup:
    verb, _, rest = button.action.partition(":")
    if verb == "diff":
        return h("a.button", button.label, href=session_path(rest, "diff"))
    if not button.question:
        kills = verb in ("decide", "next") and stem(rest.partition(":")[2]) == "kill"
        return h(
            "form",
            h("button.button", button.label, data_tone=button.tone),
            data_action=button.action,
            data_confirm=_ASKED_FIRST.get("kill" if kills else verb),
        )
    form = h(
        "form",
        draft(button.action, rows=3, aria_label=button.question, placeholder=button.question),
        h("button.button.primary", "Send"),
        data_action=button.action,
    )
    return h("details.question", h("summary.button", button.label, data_tone=button.tone), form)


def part_html(part: Part) -> Markup:
    return h(".part", part.label and h("h4", part.label), _body(part), map(_image, part.images))


def _image(image: Image) -> Markup:
    path = f"/images/{image.file.id}"
    link = h("a.screenshot", h("img", alt=image.caption or image.file.name), target="_blank")
    return h("private-image", link, path=path)


def _body(part: Part) -> Markup:
    match part.style:
        case "markdown":
            return markdown(part.text)
        case "code":
            return h(".copyable", h("pre", visible_block(part.text), tabindex=0), _COPY)
        case "diff":
            lines = visible_block(part.text).splitlines(keepends=True)
            return h("pre.patch", [h(_DIFF_LINES.get(line[:1], "span"), line) for line in lines], tabindex=0)
    return h("p.text", part.text)
