"""The bar at the top of every page, as HTML."""

from markupsafe import Markup

from pinard_bot.web.pages.markup import h, joined
from pinard_core.model.roles import Actor, Role

# By title: the path, and the key that opens it.
_PAGES = {
    "Board": ("/", "b"),
    "Asks": ("/asks", "a"),
    "Plans": ("/plans", "p"),
    "Schedules": ("/schedules", "s"),
    "Notifications": ("/notifications", "i"),
    "Command": ("/command", ":"),
}


def brand(vignoble: str) -> Markup:
    return h("a", h("i", aria_hidden="true"), "Pinard", h("small", vignoble), href="/")


def links(current: str, asks: int) -> Markup:
    return joined(
        h(
            "a",
            title,
            h("span.count", str(asks)) if title == "Asks" and asks else None,
            href=path,
            data_key=key,
            aria_keyshortcuts=key,
            aria_current="page" if title == current else None,
        )
        for title, (path, key) in _PAGES.items()
    )


def tools(actor: Actor) -> Markup:
    spawn = h("a.button.primary", "New session", href="/spawn", data_key="n")
    theme = h("button.button.quiet", h("span.half"), aria_label="Light or dark", data_theme_switch=True)
    leave = h("button.button.quiet", "Sign out", title=f"{actor.name}, {actor.role}")
    sign_out = h("form", leave, method="post", action="/sign-out")
    return joined((theme, sign_out, spawn if actor.may(Role.OPERATOR) else None))
