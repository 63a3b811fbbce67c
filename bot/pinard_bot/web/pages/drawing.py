"""Any card, as HTML."""

from markupsafe import Markup

from pinard_bot.web.pages.markup import Child, draft, h, markdown
from pinard_core.model.cards import Button, Card, Part

_DIFF_LINES = {"+": "span.added", "-": "span.removed", "@": "span.muted"}


def card_html(card: Card, above: Child = None) -> Markup:
    return h(
        "article.card",
        above,
        card.title and h("h3", card.title),
        map(_part, card.parts),
        buttons_html(card.buttons),
        card.footer and h("footer", card.footer),
        data_tone=card.tone,
    )


def folded_html(card: Card) -> Markup:
    """Its title alone, until it is opened."""
    return h("details.folded", h("summary", card.title), card_html(card.but(title="")))


def buttons_html(buttons: tuple[Button, ...]) -> Markup:
    return h(".buttons", map(_button, buttons)) if buttons else Markup()


def _button(button: Button) -> Markup:
    if not button.question:
        kills = button.action.startswith("kill:")
        return h(
            "form",
            h("button.button", button.label, data_tone=button.tone),
            data_action=button.action,
            data_confirm="End this session? Its work is saved." if kills else None,
        )
    form = h(
        "form",
        draft(button.action, rows=3, aria_label=button.question, placeholder=button.question),
        h("button.button.primary", "Send"),
        data_action=button.action,
    )
    return h("details.question", h("summary.button", button.label, data_tone=button.tone), form)


def _part(part: Part) -> Markup:
    return h(".part", part.label and h("h4", part.label), _body(part))


def _body(part: Part) -> Markup:
    match part.style:
        case "markdown":
            return markdown(part.text)
        case "code":
            return h("pre", part.text, tabindex=0)
        case "diff":
            lines = part.text.splitlines(keepends=True)
            return h("pre.patch", [h(_DIFF_LINES.get(line[:1], "span"), line) for line in lines], tabindex=0)
    return h("p.text", part.text)
