"""A strict Slack on a loopback port: the Web API and Socket Mode, for the app in `manifests/slack-app.yaml`.

    async with FakeSlack() as slack:
        ...  # start the bot with `slack.env`
        await slack.until(lambda: slack.open_sockets)
        await slack.command("U0LEAD", "spawn api fix the login")
        card = await slack.until(lambda: slack.find(button="Allow"))
        await slack.click("U0LEAD", card, "Allow")
        assert slack.violations == []

It runs in the test's event loop, so a test must not block that loop. Any id like `U0LEAD` is a person.
The bot is in `slack.channel`, the default; `add_channel(id, member=, private=, people=, shared=)`, `dm(user)`
and `conversation(*people, member=)` give others. `guest(user)` and `outsider(user)` are not full members.
`FakeSlack(manifest=)` installs the app from another manifest. Calls and events need their scopes.

Acting (await these)
    say(user, text, thread=, files={name: bytes}, channel=, attachments=)        -> Message
                           "@pinard" anywhere in the text is a mention; mention(the same) puts one first
    alert(name, text, kind="app" | "webhook" | "workflow", blocks=, attachments=, thread=, channel=)
    shortcut(user, message), stop(user, thread)    the message's menu; Slack's own stop button
    invite(mention)        let the bot into the channel where that message mentioned it
    command(user, text, channel=), click(user, message, label)                   -> Envelope, once acked
    submit(user, view, {label, block_id or action_id: value})                    -> the ack's payload
    edit(message, text), retract(message)          as its author would
    open_home(user), click_at_home(user, label)    `homes[user]` is their Home tab, with text and buttons
    redeliver(envelope)    a retry of one of `message.envelopes`; nothing is retried otherwise
  With no socket open, a message is only kept in history. A command, click or form raises `NotAcknowledged`,
  as it does after 3 s with no ack.
  Plain calls: backfill(thread, user, texts) adds replies that send no events; lock(root) locks a thread.
  `attachments.table(rows)` and `attachments.forward(slack, message)` make what people paste and forward.

Reading
    link(message), statuses[root.ts]                  its address; the thread's statuses, oldest first
    messages(channel), thread(root), private(user)    lists of Message: top level; replies; seen by one person
    posts()                                           all of the bot's messages, private ones too
    answers_to(envelope)                              those sent to a command's or click's response_url
    find(text, button=)                               the bot's latest such public message, or None
    Message: text (what people see; `"x" in message` searches it), buttons (labels), reactions,
             edits (earlier texts), pings, files, metadata, ts
    views, uploads, calls, calls_to(method), envelopes (each with ack_delay), violations, open_sockets
    await until(predicate, timeout=)                  its first true value; fails with a transcript

Faults (plain calls)
    fail(method, times=1, status=, error=, match=, after_effect=)    see `Faults.fail`
    keep_published_limits()                    those in `rates.py`, as `published_limits=True` does
    rate_limit(channel, calls=1, seconds=1)    429s; calls that ignore Retry-After go in `early_calls`
    delay(method, seconds), heal(), scopes.discard(scope)
    share_seconds = 1      an upload shows that long after the call that completes it
    drop_sockets(), go_silent(), refresh_sockets()    each acts on the sockets open at that moment

Unlike Slack, it keeps markdown blocks as sent, and refuses blocks and arguments that it does not model.
"""

from .fake import FakeSlack
from .records import BOT_USER, Call, Envelope, File, Message, View
from .sockets import NotAcknowledged

__all__ = ["BOT_USER", "Call", "Envelope", "FakeSlack", "File", "Message", "NotAcknowledged", "View"]
