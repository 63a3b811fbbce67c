"""Parts of a page that are sent again only when their HTML differs."""

import asyncio
from collections.abc import Callable, Mapping

from markupsafe import Markup
from nicegui import ui

_NOTHING = Markup()
_BATCH_SECONDS = 0.005


def box(name: str = "", **attributes: str) -> ui.element:
    """A container, named as in `markup.h`."""
    tag, *classes = name.split(".")
    element = ui.element(tag or "div").classes(" ".join(classes))
    element.props.update({key.replace("_", "-"): value for key, value in attributes.items()})
    return element


def batched(draw: Callable[[], None]) -> Callable[[], None]:
    """A way to ask for a redraw, which then happens once for a whole burst of changes to the open page."""
    client, due = ui.context.client, False

    def run() -> None:
        nonlocal due
        due = False
        if not client.is_deleted:
            draw()

    def ask() -> None:
        nonlocal due
        if not due:
            due = True
            asyncio.get_running_loop().call_later(_BATCH_SECONDS, run)

    return ask


class Region:
    """Some HTML in one element: an element for each word would cost the server kilobytes a tile."""

    def __init__(self, name: str = "", html: Markup = _NOTHING) -> None:
        self.element = box(name)
        self.element.props["innerHTML"] = str(html)

    def show(self, html: Markup) -> None:
        if self.element.props["innerHTML"] != html:
            self.element.props["innerHTML"] = str(html)
            self.element.update()


class Rows:
    def __init__(self, name: str = "", **attributes: str) -> None:
        self._box = box(name, **attributes)
        self._rows: dict[str, Region] = {}

    def show(self, rows: Mapping[str, Markup], otherwise: Markup = _NOTHING) -> None:
        rows = rows or ({"": otherwise} if otherwise else {})
        for key in self._rows.keys() - rows.keys():
            self._rows.pop(key).element.delete()
        for key, html in rows.items():
            if key in self._rows:
                self._rows[key].show(html)
            else:
                with self._box:
                    self._rows[key] = Region(".item", html)
        order = [self._rows[key].element for key in rows]
        if order != self._box.default_slot.children:
            self._box.default_slot.children[:] = order
            self._box.update()
