"""What an arrival asks for, given the place where it was made and the session that is there."""

from functools import partial

from pinard_bot.inbound.verbs.call import in_chat
from pinard_bot.model.conversation import has_material
from pinard_bot.model.grammar import parse_action, parse_command, parse_task
from pinard_bot.model.intent import (
    Known,
    is_aside,
    is_courtesy,
    mistaken_task,
    only_points,
    parse_mention,
    parse_reply,
    task_in,
)
from pinard_bot.model.platform import Click, Command, Incoming, Message, Shortcut, SpawnForm, Stop
from pinard_bot.outbound.context import Context
from pinard_core.client.request import Request
from pinard_core.features.conductors.model.consulting import regisseur_among
from pinard_core.model.asks import Ask
from pinard_core.model.errors import UsageError
from pinard_core.model.privacy import may_see
from pinard_core.model.sessions import Origin, Session, Status
from pinard_core.system.service import retry_forever

_CHOSEN = "Take the message below into account."


def is_for_us(context: Context, incoming: Incoming) -> bool:
    """A message is if it mentions the bot, or is a reply in a session's own thread to nobody else."""
    if not isinstance(incoming, Message):
        return True
    thread = context.notes.thread_at(incoming.origin)
    replies = bool(thread and thread.threading != "joined" and not incoming.for_another)
    return not incoming.from_bot and (incoming.mentioned or replies)


async def request_in(context: Context, incoming: Incoming, session: str) -> Request | None:
    """None if it asks for nothing. `session` is given for a reply in that session's thread."""
    match incoming:
        case Message(unreadable=why) | Shortcut(message=Message(unreadable=why)) if why:
            raise UsageError(why)
        case Message() if session:
            return await _reply(context, incoming, session)
        case Message():
            return _mention(context, incoming)
        case Command():
            known = _known(context, incoming)
            return parse_command(incoming.text, known.bound, known.projects)
        case Click():
            return parse_action(incoming.action, incoming.text)
        case SpawnForm():
            return Request("spawn", incoming.vigne, text=incoming.task)
        case Shortcut() if at_work := session_at_work(context, incoming.origin):
            return Request("send", at_work.id, text=_CHOSEN)
        case Shortcut():
            # Someone else's words are never the task itself: they reach the agent quoted.
            own = incoming.message.speaker == incoming.speaker
            return Request("spawn", text=incoming.message.text if own else "")
        case Stop() if held_by := context.notes.session_at(incoming.origin):
            return Request("interrupt", held_by)
    return None


def task_instead(context: Context, incoming: Incoming) -> Request | None:
    """The task that a command which was not understood may have been."""
    is_reply = isinstance(incoming, Message) and (
        incoming.unreadable or context.notes.thread_at(incoming.origin)
    )
    if is_reply or not (isinstance(incoming, Command | Message) and in_chat(context)):
        return None
    task = mistaken_task(incoming.text, _known(context, incoming), mention=isinstance(incoming, Message))
    return parse_task(task) if task.strip() else None


def session_at_work(context: Context, origin: Origin) -> Session | None:
    """The live session in the thread that a message is in, or began."""
    thread = context.thread_begun_at(origin)
    session = context.view.current(Session, thread.session) if thread else None
    return session if session and not session.ending else None


def _mention(context: Context, message: Message) -> Request | None:
    known, text = _known(context, message), message.text
    if is_aside(text):
        return None
    if only_points(text) and message.origin.thread and not message.direct:
        return parse_task("")
    if command := parse_mention(text, known):
        return command
    if message.direct and known.regisseur and (text.strip() or message.files or message.material):
        return Request("ask", text=text)
    if _only_greets(message) or not (text.strip() or has_material(message)):
        return Request("help")
    return parse_task(task_in(text))


async def _reply(context: Context, message: Message, name: str) -> Request | None:
    view, known = context.view, Known() if context.local else _known(context, message)
    session = await retry_forever(partial(view.get, Session, name))
    if session and session.origin == message.origin:
        # It is the session's task, heard again.
        return None
    over = in_chat(context) and (not session or _is_over(context, session, message))
    # A direct conversation that can have no threads is one place for everything.
    if message.direct and not message.origin.channel and (over or (session and session.conducts)):
        if over:
            return _mention(context, message)
        reply = parse_reply(message.text, name)
        return (reply and reply.verb == "send" and parse_mention(message.text, known)) or reply
    reply = parse_reply(message.text, name, mentioned=message.mentioned, known=known)
    if over and reply and (reply.verb, reply.target) == ("send", name):
        return None if _only_greets(message) else parse_task(reply.text)
    return reply


def _is_over(context: Context, session: Session, message: Message) -> bool:
    """Whether new words in its thread are a new task. A killed session keeps those in its own thread."""
    if not (session.ended or session.ending):
        return False
    thread = context.notes.thread_at(message.origin)
    if not message.origin.channel or (thread and thread.threading == "joined"):
        return True
    return not (session.conducts or session.ending == "killed" or session.status is Status.KILLED)


def _only_greets(message: Message) -> bool:
    return is_courtesy(message.text) and not (message.files or message.material)


def _known(context: Context, incoming: Incoming) -> Known:
    view, origin, actor = context.view, incoming.origin, context.identify(incoming.speaker)
    directory = view.directory
    sessions = {name: one for name, one in view.live(Session).items() if may_see(view, actor, one, origin)}
    return Known(
        projects=directory.vignes,
        bound=directory.bound.get(origin.surface, {}).get(origin.channel, ""),
        sessions=sessions,
        asks=view.live(Ask),
        people=directory.people,
        regisseur=bool(regisseur_among(sessions.values())),
    )
