"""HTML in which every string is text, unless it was built here."""

from collections.abc import Iterable
from datetime import datetime
from urllib.parse import quote

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from pinard_core.model.text import printable

Child = str | Iterable["Child"] | None

# An image would be a request to a host of the agent's choosing.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable("image")
_VOID = ("input",)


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
    return h(".prose", Markup(_MARKDOWN.render(printable(text))))


def outside_link(label: str, url: str) -> Markup:
    """An address comes from a forge or an agent, so only a web one becomes a link."""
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
