"""A strict Discord on a loopback port: the REST API and the gateway, for one bot in one guild.

    async with FakeDiscord() as discord:
        ...  # start the bot with `discord.env`
        await discord.until(lambda: discord.open_sockets and discord.commands)
        await discord.command("1001", "spawn", vigne="api", task="fix the login")
        card = await discord.until(lambda: discord.find(button="Allow"))
        await discord.click("1001", card, "Allow")
        assert discord.violations == []

It runs in the test's event loop, so a test must not block that loop. Any string of digits is a person.
The bot sees `discord.channel`, the default, which is public. `add_channel(deny=[permission], members=[user],
forum=)` and `dm(user)` give others; one with `members` is private.

Acting (await these)
    say(user, text, thread=, files={name: bytes}, channel=, reply_to=, forward=), mention(the same),
    alert(text, title=, description=, name=, webhook=, channel=),
    start_thread(user, name, private=), post_in_forum(user, forum, title, text)    -> Message
    shortcut(user, message),
    command(user, "spawn", thread=, channel=, **options), click(user, message, label),
    submit(user, form, {label or custom_id: value})                                -> Interaction, answered
    complete(user, "spawn", option, typed)                                         -> the values offered
  `thread` is the thread's root message. With no socket open, a message is only kept in history. An
  interaction raises `NotAcknowledged`, as it does after 3 s with no answer.

Reading
    messages(channel), thread(root), private(user)    lists of Message: top level; replies; for one person
    posts(), find(text, button=)                      all of the bot's messages; its latest such public one
    Message: text (what people see; `"x" in message` searches it), buttons (labels), reactions,
             edits (earlier texts), pings, silent, files, id, url, thread (the Channel under it)
    forms, uploads, commands, interactions, calls, calls_to(name), violations, open_sockets
    await until(predicate, timeout=)                  its first true value; fails with a transcript

Settings and faults (plain calls)
    message_content = False      the intent is not granted: asking for it closes with 4014
    permissions.discard("ADD_REACTIONS"), in_guild = False, outsiders.add(user)
    archive(root, locked=), delete(message), unfurl(message, embed), expire_tokens()
    fail(name, times=1, status=, code=, match=, after_effect=), delay(name, seconds), heal()
                                 a call's name is that of its function in `routes.py`
    keep_published_limits()                    those in `rates.py`, as `published_limits=True` does
    rate_limit(channel, calls=1, seconds=1)    429s; calls that ignore them go in `early_calls`
    allow(name, calls=, seconds=)              a limit that each answer's headers announce
    drop_sockets(resumable=True), go_silent(), close_before_hello(times)

Unlike Discord, it never compresses frames, remembers nonces for ever, and refuses what it does not model.
"""

from .fake import FakeDiscord
from .gateway import NotAcknowledged
from .records import (
    APP,
    BOT_ROLE,
    BOT_USER,
    GUILD,
    OTHER_BOT,
    TOKEN,
    WEBHOOK,
    File,
    Form,
    Interaction,
    Message,
)

__all__ = [
    "APP", "BOT_ROLE", "BOT_USER", "GUILD", "OTHER_BOT", "TOKEN", "WEBHOOK", "FakeDiscord", "File", "Form",
    "Interaction", "Message", "NotAcknowledged",
]  # fmt: skip
