"""The top of every page, as HTML: the menu, who is signed in, and the banner of a freeze."""

from collections.abc import Iterable, Mapping

from markupsafe import Markup

from pinard_bot.web.pages.markup import h, joined, moment
from pinard_core.features.freeze.model import Freeze, Thaw
from pinard_core.model.roles import Actor, Role
from pinard_core.verbs import VERBS

# By title: the path, and the key that opens it.
_PAGES = {
    "Board": ("/", "b"),
    "Asks": ("/asks", "a"),
    "Plans": ("/plans", "p"),
    "Schedules": ("/schedules", "s"),
    "Notifications": ("/notifications", "i"),
    "Command": ("/command", ":"),
}
_MOST_COUNTED = 99
_DOOR = h("svg", h("path", d="M6.5 2.5h-3v11h3M7 8h7M11.5 5.5 14 8l-2.5 2.5"), viewBox="0 0 16 16")


def brand(vignoble: str) -> Markup:
    return h("a", h("i", aria_hidden="true"), "Pinard", h("small", vignoble), href="/")


def links(current: str, counts: Mapping[str, int]) -> Markup:
    """The menu. `counts` has the numbers that stand beside some of its titles."""
    return joined(
        h(
            "a",
            title,
            _count(counts.get(title, 0)),
            href=path,
            data_key=key,
            aria_keyshortcuts=key,
            aria_current="page" if title == current else None,
        )
        for title, (path, key) in _PAGES.items()
    )


def _count(number: int) -> Markup | None:
    shown = f"{_MOST_COUNTED}+" if number > _MOST_COUNTED else str(number)
    return h("span.count", shown) if number else None


def tools(actor: Actor) -> Markup:
    who = h("span.who", h("strong", actor.name), " ", h("span", actor.role), title="Signed in")
    keys = _icon_button("Keys", "?", data_keys=True)
    theme = _icon_button("Light or dark", h("span.half"), data_theme_switch=True)
    leave = _icon_button("Sign out", _DOOR, data_sign_out=True)
    spawn = h("a.button.primary", "New session", href="/spawn", data_key="n")
    return joined((who, keys, theme, leave, spawn if actor.may(Role.OPERATOR) else None))


def _icon_button(label: str, icon: str, **attributes: bool) -> Markup:
    return h("button.button.quiet.icon", icon, aria_label=label, title=label, **attributes)


def freeze_banners(freezes: Iterable[Freeze], actor: Actor) -> Markup:
    may_thaw = actor.may(Role(VERBS[Thaw.verb].role))
    return joined(
        h(
            ".banner",
            h(
                "p.grow",
                h("strong", f"{freeze.vigne or 'All work'} is frozen."),
                f" By {freeze.by}, ",
                moment(freeze.created_at),
            ),
            _thaw(freeze) if may_thaw else None,
        )
        for freeze in sorted(freezes, key=lambda freeze: freeze.vigne)
    )


def _thaw(freeze: Freeze) -> Markup:
    line = h("input", type="hidden", name="text", value=f"{Thaw.verb} {freeze.vigne}")
    return h("form", line, h("button.button", "Thaw"), data_action="command")
