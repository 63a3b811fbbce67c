"""Starting a session from chat: with its conversation, in its thread, and on the project that is meant."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pinard_bot.inbound.gathering import Gathered, History, before, gather, read_thread
from pinard_bot.inbound.requests import session_at_work
from pinard_bot.inbound.verbs.call import Call, in_chat
from pinard_bot.model.cards import said
from pinard_bot.model.conversation import is_vague
from pinard_bot.model.grammar import bare, parse_task
from pinard_bot.model.intent import task_in
from pinard_bot.model.platform import Click, Gone, HasConversations, Message, Post, Shortcut
from pinard_bot.outbound.context import Context
from pinard_bot.outbound.outbox import retry
from pinard_bot.outbound.poster import Slot
from pinard_bot.outbound.relay.roots import Roots
from pinard_core.client.request import issues_of
from pinard_core.features.spawn.model import Projects, WhichProject
from pinard_core.model.cards import Button, Card, Part
from pinard_core.model.commands import Spawn
from pinard_core.model.errors import PinardError, Refused, Unavailable, UsageError
from pinard_core.model.messages import Attachment
from pinard_core.model.names import pick
from pinard_core.model.parcelles import Profile, bound_to
from pinard_core.model.record import Record
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.text import headline

_MOST_BUTTONS = 10
# How long a typed name still answers "Which project is this for?".
_TYPED_SECONDS = 30 * 24 * 3600
_UNSAID_TASK = "Do what the conversation below asks for, or look into what it reports."


class Draft(Record):
    """A spawn that has not been given to the daemon. Its `vigne` is empty until the project is known."""

    spawn: Spawn
    # What the agent does not get of the conversation.
    left_out: tuple[str, ...] = ()
    # The words of the mention that asked for it, to tell whether that was edited since.
    mention: str | None = None


async def prepare(
    context: Context, about: Message, *, id: str, speaker: Speaker, task: str, vigne: str = ""
) -> Draft:
    """Draft a session in the message's thread. The message is the request itself if `id` is its own."""
    origin, chosen = about.origin, about.id != id
    holder = context.thread_begun_at(origin)
    history = await read_thread(context, about) if chosen or origin.thread else History()
    gathered = await gather(
        context, speaker, about, history if chosen else before(about, history), chosen=chosen
    )
    if chosen and history.messages:
        # The session hears what is said from here on.
        origin = history.messages[-1].origin
    own = holder.threading != "joined" if holder else (about.direct or not (origin.thread or chosen))
    spawn = Spawn(
        id=id,
        speaker=speaker,
        vigne=vigne,
        task=task,
        origin=origin,
        threading="begun" if own else "joined",
        private=await _is_private(context, origin),
    )
    return _with(gathered, spawn)


async def _out_of_reach(call: Call, about: Message) -> Draft:
    """Draft a session for a shortcut in a place that the bot is not in. It is shown to the speaker alone."""
    incoming, task = call.incoming, call.request.text
    gathered = await gather(call.context, incoming.speaker, about, History(), chosen=True)
    spawn = Spawn(id=incoming.id, speaker=incoming.speaker, vigne="", task=task, origin=incoming.origin)
    return _with(gathered, spawn.but(private=True))


def _with(gathered: Gathered, spawn: Spawn) -> Draft:
    spawn = spawn.but(
        task=spawn.task if spawn.task.strip() else _UNSAID_TASK,
        attachments=gathered.attachments,
        conversation=gathered.text,
        subject=gathered.subject if is_vague(spawn.task) else "",
    )
    return Draft(spawn=spawn, left_out=tuple(gathered.left_out))


async def _is_private(context: Context, place: Origin) -> bool:
    if not (in_chat(context) and (place.channel or place.thread)):
        return False
    return await retry(partial(context.platform.privacy, place)) != "public"


async def offer(context: Context, draft: Draft) -> str:
    """Keep the draft on the bus, and return the action of a button that starts it."""
    # A button's value is too short for a task. A file is encrypted, and goes by itself after 30 days.
    kept = await context.bus.put_file("draft", "", draft.encode())
    return f"spawn:{kept.id}.{kept.size}"


async def _offered(context: Context, name: str) -> Draft:
    id, _, size = name.partition(".")
    try:
        kept = await context.bus.get_file(Attachment(id=id, name="draft", size=int(size)))
        return Draft.model_validate_json(kept)
    except Unavailable:
        raise
    except (PinardError, ValueError):
        raise Refused("That task is no longer kept. Ask for it again.") from None


def say_left_out(call: Call, session: str, left_out: Sequence[str]) -> None:
    """Tell the session's thread what its agent was not given."""
    context, slot = call.context, Slot("notice", session, f"{call.incoming.id} left out")
    text = "\n".join(f"• {each}" for each in left_out)
    card = Card(tone="attention", parts=(Part(label="The agent did not get", text=text),))

    async def post(place: Origin) -> None:
        await context.poster.forget(*await context.poster.deliver(slot, place, card))

    # What was said elsewhere is not for the session's thread.
    if left_out and (thread := context.thread_begun_at(call.incoming.origin)) and thread.session == session:
        context.tasks.schedule(slot, partial(post, thread.place))
    elif left_out:
        call.tell(card)


class Starter:
    def __init__(self, context: Context, roots: Roots) -> None:
        self._context = context
        self._roots = roots

    async def start(self, call: Call) -> None:
        """Carry out a spawn. One that names no project gets the one that is meant, or asks which."""
        offered = call.request.values.get("offer")
        draft = await (self._take_up(call, offered) if offered else self._asked_for(call))
        spawn = draft.spawn
        projects = [spawn.vigne] if spawn.vigne else await self._projects(spawn)
        if len(projects) > 1:
            await self._ask_which(call, draft, projects)
            return
        result = await self._context.bus.command(self._context.principal, spawn.but(vigne=projects[0]))
        if not in_chat(self._context):
            call.say(result.text)
            return
        if spawn.threading != "new" or call.message:
            self._context.poster.mark(spawn.origin, "queued")
        # The sessions of a batch share a channel, so the first one's trouble is that of all.
        if problem := await self._roots.refusal(result.session):
            call.tell(said(f"It has started, but its thread cannot be opened yet. {problem}", "bad"))
        elif "\n" in result.text or not self._is_shown_at(result.session, call.incoming.origin):
            call.say(result.text)
        else:
            call.done()
        say_left_out(call, result.session, draft.left_out)
        if offered:
            await self._remove_question(call)

    async def _asked_for(self, call: Call) -> Draft:
        """The call's own draft or, if it only names a project, that of the mention which lacked one."""
        context, message = self._context, call.incoming
        typed = bare(call.request.text).lower()
        vigne = next((name for name in context.view.directory.vignes if name.lower() == typed), "")
        if not (vigne and isinstance(message, Message) and message.origin.thread):
            return await self.draft(call)
        earlier = before(message, await read_thread(context, message)).messages
        asked = [each for each in earlier if each.mentioned and each.speaker == message.speaker][-1:]
        if not (asked and (question := await self._question_under(asked[0]))):
            return await self.draft(call)
        draft = await self._draft_of(call, asked[0])
        context.poster.mark(message.origin, "done")
        await self._delete(question)
        return draft.but(spawn=draft.spawn.but(vigne=vigne))

    async def _draft_of(self, call: Call, mention: Message) -> Draft:
        return await self.draft(replace(call, incoming=mention, request=parse_task(task_in(mention.text))))

    async def draft(self, call: Call) -> Draft:
        """The spawn that a request comes to, with the conversation that it was made in."""
        context, incoming, request = self._context, call.incoming, call.request
        vigne, issues = request.target, issues_of(request)
        # Nothing is downloaded for a misspelt project. An issue's address is for the daemon to read.
        if vigne and call.message and "://" not in vigne:
            vigne = pick("project", vigne, context.view.directory.vignes)
        given = request.values | issues | {"vigne": vigne}
        if not call.message:
            private = await _is_private(context, incoming.origin)
            fields = {"id": incoming.id, "speaker": incoming.speaker, "origin": incoming.origin}
            spawn = Spawn.model_validate(given | fields | {"private": private})
            # A private thread can be in a public channel, where a new root would show its task.
            joins = private and incoming.origin.thread and incoming.origin.channel and not incoming.direct
            return Draft(spawn=await self._joining(spawn) if joins else spawn)
        if isinstance(incoming, Shortcut) and incoming.origin.channel != call.message.origin.channel:
            return await _out_of_reach(call, call.message)
        task = given.pop("task")
        draft = await prepare(context, call.message, id=incoming.id, speaker=incoming.speaker, task=task)
        if issues["issue"] or "://" in vigne:
            given["task"] = task
        spawn = self._placed(Spawn.model_validate(dict(draft.spawn) | given))
        return draft.but(spawn=spawn, mention=incoming.text if isinstance(incoming, Message) else None)

    async def _joining(self, spawn: Spawn) -> Spawn:
        platform, user = self._context.platform, spawn.speaker.user
        if isinstance(platform, HasConversations) and not await platform.can_read(user, spawn.origin):
            raise Refused("Pinard is not in this private thread. Mention it here, with the task.")
        return self._placed(spawn.but(threading="joined"))

    def _placed(self, spawn: Spawn) -> Spawn:
        """A thread has room for one live session, so another gets a root of its own in the channel."""
        if not (spawn.origin.channel and session_at_work(self._context, spawn.origin)):
            return spawn
        if spawn.private:
            raise Refused("An agent is already at work in this thread. Start another outside it.")
        return spawn.but(threading="new")

    async def _take_up(self, call: Call, offered: str) -> Draft:
        """The draft behind a button. It keeps its id, so that two clicks start one session."""
        draft = await self._as_it_stands(call, await _offered(self._context, offered))
        spawn = draft.spawn
        if spawn.threading != "new" and spawn.origin.channel and session_at_work(self._context, spawn.origin):
            await self._remove_question(call)
            raise Refused("An agent is already at work in that thread.")
        vigne = call.request.target or spawn.vigne
        return draft.but(spawn=spawn.but(vigne=vigne, speaker=call.incoming.speaker))

    async def _as_it_stands(self, call: Call, draft: Draft) -> Draft:
        """The draft, made again if its mention was edited while the buttons waited."""
        platform = self._context.platform
        if draft.mention is None or not isinstance(platform, HasConversations):
            return draft
        try:
            mention = await retry(partial(platform.message, draft.spawn.origin))
        except Gone:
            raise Refused("The message that asked for this was deleted.") from None
        if mention.text == draft.mention:
            return draft
        edited = await self._draft_of(call, mention)
        return edited.but(spawn=edited.spawn.but(id=draft.spawn.id))

    def _is_shown_at(self, session: str, origin: Origin) -> bool:
        place = self._context.thread_of(session)
        return bool(place and place.channel == origin.channel)

    async def _projects(self, spawn: Spawn) -> Sequence[str]:
        """The project that is meant, or those that may be."""
        context, directory, origin = self._context, self._context.view.directory, spawn.origin
        if not directory.vignes:
            raise UsageError("There is no project yet. An admin can add one with: pinard add vigne")
        if len(directory.vignes) == 1:
            return directory.vignes
        thread = context.thread_begun_at(origin)
        earlier = await context.view.get(Session, thread.session) if thread else None
        usual = (
            (earlier and earlier.vigne)
            or directory.bound.get(origin.surface, {}).get(origin.channel)
            or directory.parcelles.get(bound_to(directory.parcelles, origin), Profile()).project
        )
        query = WhichProject(
            speaker=spawn.speaker, task=spawn.task, conversation=spawn.conversation, usual=usual
        )
        try:
            return (await context.bus.query(context.principal, query, Projects)).names
        except PinardError:
            return sorted(directory.vignes, key=lambda name: name != usual)

    async def _ask_which(self, call: Call, draft: Draft, projects: Sequence[str]) -> None:
        action = await offer(self._context, draft)
        buttons = tuple(Button(label=name, action=f"{action}:{name}") for name in projects[:_MOST_BUTTONS])
        footer = "For another, ask again and name it." if len(projects) > _MOST_BUTTONS else ""
        card = Card(title="Which project is this for?", tone="attention", buttons=buttons, footer=footer)
        title = headline(self._context.poster.redact(draft.spawn.subject or draft.spawn.task))
        if not (isinstance(call.incoming, Message) and await self._post_under(call.incoming, card, title)):
            call.tell(card)

    async def _post_under(self, message: Message, card: Card, title: str) -> bool:
        """Post in the message's thread: a private answer is easy to miss on a phone."""
        platform, origin, slot = self._context.platform, message.origin, _question_slot(message)
        try:
            thread = origin.thread or await retry(partial(platform.open_thread, origin, title))
            await platform.post(
                origin.but(thread=thread, message=""), Post(key=slot.key, card=card, kind="notice")
            )
        except PinardError:
            return False
        return True

    async def _question_under(self, mention: Message) -> Origin | None:
        """The message that asks which project the mention is for, if that is still open."""
        origin, key = mention.origin, _question_slot(mention).key
        thread = origin.but(thread=origin.thread or origin.message, message="")
        found = await retry(partial(self._context.platform.find, thread, key, time.time() - _TYPED_SECONDS))
        return thread.but(message=found) if found else None

    async def _remove_question(self, call: Call) -> None:
        if isinstance(call.incoming, Click) and call.incoming.origin.message:
            await self._delete(call.incoming.origin)

    async def _delete(self, question: Origin) -> None:
        if isinstance(platform := self._context.platform, HasConversations):
            with contextlib.suppress(PinardError):
                await retry(partial(platform.delete, question))


def _question_slot(mention: Message) -> Slot:
    return Slot("notice", "", mention.id)
