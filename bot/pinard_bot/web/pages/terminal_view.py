"""A session's pane in xterm.js. The screen only shows, and the line under it takes typing.

A line goes the way of any send, BTW or interrupt, so it meets no terminal and no shell.
"""

import contextlib
import json
import secrets
import time
from pathlib import Path

from nicegui import background_tasks, ui
from nicegui.events import GenericEventArguments

from pinard_bot.web.access.sign_ins import Visit
from pinard_core.bus import panes
from pinard_core.bus.panes import HINT, Printed, meaning
from pinard_core.bus.steering import Steering
from pinard_core.model.errors import PinardError
from pinard_core.model.limits import MESSAGE_BYTES, RateLimit
from pinard_core.model.roles import Role
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import headline, printable

_STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
_OPTIONS = {
    "disableStdin": True,
    "convertEol": True,
    "cursorInactiveStyle": "none",
    "screenReaderMode": True,
    "scrollback": 5000,
    "fontSize": 13,
    "lineHeight": 1.2,
    "fontFamily": "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace",
    "theme": {"background": "#17121a", "foreground": "#e9e2e6", "brightBlack": "#a0939b"},
}
# Keys that are pressed on the screen go to the line. xterm.js would keep Tab, and trap the keyboard.
_REDIRECT = """(event) => {
    if (event.key.startsWith("Page")) return;
    event.stopPropagation();
    const typing = event.ctrlKey || event.metaKey ? event.key === "v" : event.key.length === 1;
    if (typing) event.currentTarget.closest(".pane").querySelector(".pane-prompt textarea")?.focus();
}"""
# A line over the limit stays where it is, and enough of it is sent to be refused.
# Emptying the box leaves its draft, so a line that was never answered is back after a reload.
_ENTER = f"""(event) => {{
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    if (!window.socket.connected) return;
    const line = event.target.value.trim().toWellFormed();
    if (line) emit(line.slice(0, {MESSAGE_BYTES + 1}).toWellFormed());
    if (line.length <= {MESSAGE_BYTES}) event.target.value = "";
}}"""
# One for all pages, or each tab would have a limit of its own.
_RATE = RateLimit(what="lines")


def terminal_view(visit: Visit, session: Session) -> None:
    ui.add_css(_STYLE)
    _Terminal(visit, session)


def absence(session: Session) -> str:
    """Why there is nothing to watch."""
    if session.ended or session.ending:
        return "This session has ended. Its conversation is kept."
    if session.reason == "parked":
        return "This session is parked. A message resumes it."
    return f"No worker is running: the session is {session.status.replace('_', ' ')}."


class _Terminal:
    def __init__(self, visit: Visit, session: Session) -> None:
        self._visit = visit
        self._session = session
        self._worker = ""
        self._mid_line = False
        with ui.element("div").classes("pane"):
            self._status = ui.label("Connecting…").classes("pane-status").props("role=status")
            with ui.element("div").on("keydown.capture", js_handler=_REDIRECT):
                self._screen = ui.xterm(_OPTIONS).classes("pane-screen")
            if visit.actor.may(Role.OPERATOR):
                self._prompt()
        ui.timer(0, self._start, once=True)

    def _prompt(self) -> None:
        with ui.element("div").classes("pane-prompt"), ui.element("kept-draft") as draft:
            # Vue takes a plain `key` for itself.
            draft.props["^key"] = f"terminal:{self._session.id}"
            self._line = ui.element("textarea").on("keydown", self._typed, js_handler=_ENTER)
        self._line.props("rows=1 aria-label='Type into the terminal' autocapitalize=off enterkeyhint=send")
        self._line.props["placeholder"] = HINT

    def _start(self) -> None:
        client = self._screen.client
        client.run_javascript(
            f"new ResizeObserver(() => getElement({self._screen.id})?.fit())"
            f".observe(getHtmlElement({self._screen.id}))"
        )
        watching = background_tasks.create(self._watch(), name="terminal")
        client.on_delete(lambda: watching.cancel())

    async def _watch(self) -> None:
        async with contextlib.aclosing(panes.watch(self._visit.bus, self._visit.view, self._session)) as news:
            async for item in news:
                if self._screen.is_deleted or not self._visit.actor.may(Role.VIEWER):
                    return
                if isinstance(item, Printed):
                    self._show(item)
                else:
                    self._status.text = absence(item)
                    self._status.classes(remove="on")

    def _show(self, printed: Printed) -> None:
        self._status.text = "Live"
        self._status.classes("on")
        if self._worker not in ("", printed.upto.worker):
            self._note("a new worker took over")
        if printed.skipped:
            self._note("earlier output is in the conversation")
        self._worker = printed.upto.worker
        if printed.text:
            self._mid_line = not printed.text.endswith("\n")
            self._screen.write(printed.text)

    def _note(self, text: str) -> None:
        """Print a remark for this viewer alone."""
        self._screen.write("\n" * self._mid_line + f"\x1b[90m[{printable(text)}]\x1b[0m\n")
        self._mid_line = False

    async def _typed(self, event: GenericEventArguments) -> None:
        line, box = str(event.args), f"getHtmlElement({self._line.id})"
        try:
            _RATE.count(self._visit.speaker.user, time.monotonic())
            self._note(await self._steer(line))
        except PinardError as error:
            self._note(f"Not sent: {error}")
            self._line.client.run_javascript(f"{box}.value ||= {json.dumps(line)}")
        self._line.client.run_javascript(f"{box}.oninput()")

    async def _steer(self, line: str) -> str:
        """Send a typed line on. `Steering` checks the role as it is now, and audits."""
        visit, id = self._visit, f"terminal:{secrets.token_hex(8)}"
        session = await visit.view.get(Session, self._session.id) or self._session
        steering = Steering(visit.bus, visit.view, visit.principal, visit.actor)
        action, text = meaning(line)
        if action == "interrupt":
            return await steering.interrupt(session, id=id)
        if action == "btw":
            self._note(f"asking: {headline(text)}")
            return await steering.btw(session, text, id=id)
        await steering.send(session, text, id=id, origin=Origin(surface=visit.actor.speaker.surface))
        kept = "kept until the session is restored" if session.ended or session.ending else "queued"
        return f"{kept}: {headline(text)}"
