"""The Bolt app: which payload becomes which record. Payloads were acknowledged on arrival."""

import asyncio
import contextlib
import logging
import re
from collections import deque
from collections.abc import Awaitable, Callable

from slack_bolt.async_app import AsyncAck, AsyncApp, AsyncBoltRequest
from slack_bolt.authorization import AuthorizeResult
from slack_sdk.web.async_client import AsyncWebClient

from pinard_bot.model.cards import said
from pinard_bot.model.platform import Incoming, Listener
from pinard_bot.platforms.slack import blocks
from pinard_bot.platforms.slack.api import Api, Json
from pinard_bot.platforms.slack.arrivals import SURFACE, Arrivals, is_new_message, opener_of_click
from pinard_bot.platforms.slack.blocks import question_of
from pinard_bot.platforms.slack.places import origin
from pinard_bot.platforms.slack.sending import PrivateAnswer
from pinard_core.model.cards import Card
from pinard_core.model.errors import PinardError
from pinard_core.model.roles import Speaker

log = logging.getLogger(__name__)
# Bolt warns that it is not using SLACK_BOT_TOKEN, which reads like a fault.
_bolt_log = logging.getLogger("slack_bolt")
_bolt_log.setLevel(logging.ERROR)

_ANY = re.compile("")
_AMENDING = ("message_changed", "message_deleted")
_MOST_WAITING = 1000
# How long a mention waits for the `message` event that Slack sends with it.
TWIN_SECONDS = 2.0


async def _authorize() -> AuthorizeResult:
    # Bolt's default would call auth.test again, and drop the payload if that failed.
    return AuthorizeResult(enterprise_id=None, team_id=None)


class Routes:
    def __init__(self, api: Api, arrivals: Arrivals, listener: Listener, tasks: asyncio.TaskGroup) -> None:
        self._api = api
        self._arrivals = arrivals
        self._listener = listener
        self._tasks = tasks
        self.payloads: asyncio.Queue[Json] = asyncio.Queue(_MOST_WAITING)
        # The latest messages that came as `message` events, by channel and timestamp.
        self._heard: deque[tuple[str, str]] = deque(maxlen=_MOST_WAITING)
        self._app = app = AsyncApp(
            name="pinard",
            logger=_bolt_log,
            client=AsyncWebClient(),
            authorize=_authorize,
            request_verification_enabled=False,
            # Otherwise Bolt runs listeners in any order, and polls for their end every 10 ms.
            process_before_response=True,
        )
        app.event("message")(self._message)
        app.event("app_mention")(self._mention)
        app.event("app_home_opened")(self._home)
        app.event("agent_session_stopped")(self._stop)
        app.message_shortcut(_ANY)(self._shortcut)
        # A workspace with two vignobles has two apps, which cannot both be /pinard.
        app.command(_ANY)(self._command)
        app.action(_ANY)(self._click)
        app.view(_ANY)(self._form)

    async def serve(self) -> None:
        """Dispatch the payloads one at a time, which keeps the order of arrival."""
        while True:
            body = await self.payloads.get()
            await self._app.async_dispatch(AsyncBoltRequest(mode="socket_mode", body=body))

    async def _message(self, event: Json) -> None:
        if is_new_message(event) and not self._arrivals.is_own(event):
            self._heard.append((event["channel"], event["ts"]))
            self._listener.received(await self._arrivals.message(event["channel"], event))
        elif event.get("subtype") in _AMENDING and (amendment := await self._arrivals.amendment(event)):
            self._listener.received(amendment)

    async def _mention(self, event: Json) -> None:
        # Editing a message that has a mention sends the mention again.
        if "edited" not in event:
            self._tasks.create_task(self._unless_heard(event))

    async def _unless_heard(self, mention: Json) -> None:
        """`app_mention` can come first and lack the files, so it counts only if no `message` event comes.

        None does when the mention itself led to the invitation, or where the app may not read history.
        """
        await asyncio.sleep(TWIN_SECONDS)
        channel, ts = mention["channel"], mention["ts"]
        if (channel, ts) not in self._heard:
            with contextlib.suppress(PinardError):
                mention = await self._arrivals.places.message(
                    origin(channel, mention.get("thread_ts", ""), ts)
                )
            event = mention | {"type": "message", "channel": channel}
            await self.payloads.put({"type": "event_callback", "event": event})

    async def _stop(self, event: Json) -> None:
        self._listener.received(self._arrivals.stop(event))

    async def _home(self, event: Json) -> None:
        if event.get("tab") == "home":
            self._listener.at_home(Speaker(surface=SURFACE, user=event["user"]))

    async def _command(self, ack: AsyncAck, body: Json) -> None:
        await ack()
        await self._pass_on(self._arrivals.command(body), body["user_id"], body["channel_id"], body)

    async def _shortcut(self, ack: AsyncAck, body: Json) -> None:
        await ack()
        await self._pass_on(self._arrivals.shortcut(body), body["user"]["id"], body["channel"]["id"], body)

    async def _pass_on(self, arriving: Awaitable[Incoming], user: str, channel: str, body: Json) -> None:
        try:
            self._listener.received(await arriving)
        except PinardError as error:
            answer = PrivateAnswer(self._api, user, origin(channel), body.get("response_url", ""))
            self._tasks.create_task(_tell(answer, f"Nothing was done. {error} Try again."))

    async def _click(self, ack: AsyncAck, body: Json, action: Json) -> None:
        await ack()
        if question := question_of(action["action_id"]):
            label = action.get("text", {}).get("text", "Pinard")
            self._tasks.create_task(self._ask(body, label, question))
        else:
            self._listener.received(self._arrivals.click(body))

    async def _form(self, ack: AsyncAck, body: Json) -> None:
        await ack()
        self._listener.received(self._arrivals.form(body))

    async def _ask(self, body: Json, label: str, question: str) -> None:
        form = blocks.question_form(opener_of_click(body), label, question)
        try:
            await self._api.call("views.open", trigger_id=body["trigger_id"], view=form)
        except PinardError as error:
            log.warning("A form did not open: %s", error)
            await _tell(self._arrivals.click(body).answer, f"The form did not open. {error}")


async def _tell(answer: Callable[[Card], Awaitable[None]], problem: str) -> None:
    with contextlib.suppress(PinardError):
        await answer(said(problem, "bad"))
