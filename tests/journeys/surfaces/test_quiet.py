"""What a thread shows, and where, on Slack and on Discord. One system serves every test."""

# ruff: noqa: F811

import pytest

from pinard_core.model.commands import Kill, Spawn
from pinard_core.model.roles import Speaker
from pinard_core.model.sessions import Origin
from tests.journeys.surfaces.platforms import OnDiscord, OnSlack, Thread, session_of
from tests.journeys.surfaces.test_conversation import chat, site, system  # noqa: F401
from tests.standins import puppet

pytestmark = [
    pytest.mark.asyncio(loop_scope="module"),
    pytest.mark.parametrize("chat", ["slack", "discord"], indirect=True),
]


def id_of(message):
    return getattr(message, "ts", None) or message.id


async def spawn_at(site, chat, message, task, *, under=None, channel=None, **fields):
    """A session as a mention starts it: under that message or, with `under`, in the thread that it is in."""
    origin = Origin(
        surface=chat.surface,
        channel=channel or chat.fake.channel,
        thread=id_of(under) if under else "",
        message=id_of(message),
    )
    fields |= {"origin": origin, "threading": "joined" if under else "begun"}
    speaker = Speaker(surface=chat.surface, user=chat.name)
    await site.command(Spawn, vigne="api", task=task, speaker=speaker, **fields)
    return await card_under(chat, under or message, task.partition("\n")[0])


async def card_under(chat, message, title):
    """A session's thread, and its card, which is a reply there."""

    def found():
        replies = chat.fake.thread(message) if getattr(message, "thread", True) else ()
        return next((m for m in replies if title in m and "Kill" in m.buttons), None)

    card = await chat.until(found)
    return Thread(session_of(card), message), card


async def test_a_one_line_fix_is_three_messages_and_one_call(chat, site, tmp_path):
    earlier, file = set(chat.fake.posts()), f"fix-{chat.surface}.txt"
    task = f"Fix the typo\n!plan +Find it; >Mend it\n!wait {tmp_path / 'go'}\n!commit {file} mended"
    thread, root = await card_under(chat, await chat.mention(task), "Fix the typo")
    assert await chat.progress(thread, "✓ Find it\n→ Mend it") is root
    (tmp_path / "go").touch()

    card = await chat.posted(thread, "", button="Approve and merge")
    await chat.click(card, "Approve and merge")
    await site.session(thread.session, state="done")
    await chat.until(lambda: "into main. Approved by lead." in root and root.buttons == ["Revert"])
    posts = [post for post in chat.fake.posts() if post not in earlier]
    assert len(posts) <= 3, posts
    assert set(posts) <= set(chat.fake.thread(thread.root))
    assert "Find it" not in root
    assert not [post for post in posts if thread.session in post]
    if chat.surface == "slack":
        await chat.until(lambda: chat.fake.statuses[thread.root.ts][-1] == "closed")
        assert chat.fake.statuses[thread.root.ts][0] == "processing"
    else:
        assert thread.root.thread.name == "Fix the typo"
        assert [post for post in posts if post.pings] == [card]


async def test_a_queued_reply_can_be_sent_now_and_a_later_turn_s_progress_goes_when_it_ends(
    chat, site, tmp_path
):
    thread = await chat.spawn("Begin")
    assert chat.pinged(await chat.posted(thread, "echo: Begin")) == {chat.user}
    await chat.reply(thread, f"!plan >Wait for ever\n!wait {tmp_path / 'never'}")
    progress = await chat.progress(thread, "→ Wait for ever")
    assert (progress is not thread.root, progress.buttons) == (True, [])

    operator = chat.as_person("operator")
    await operator.reply(thread, "this first")
    await chat.until(lambda: "1 message queued" in progress)
    await chat.click(progress, "Send now")
    assert chat.pinged(await chat.posted(thread, "echo: this first")) == {operator.user}
    await chat.until(lambda: len([m for m in chat.fake.thread(thread.root) if m.user == chat.bot]) == 2)


async def test_the_diff_and_a_shared_file_are_read_in_the_thread(chat, site):
    thread = await chat.spawn("Write two\n!commit one.txt first words\n!commit two.txt second words")
    card = await chat.posted(thread, "", button="Approve and merge")
    await chat.until(lambda: "View diff" in thread.root.buttons)
    await chat.click(thread.root, "View diff")
    diff = await chat.posted(thread, "2 files changed, +2 -0")
    assert diff.text.index("+first words") < diff.text.index("two.txt  +1 -0") < diff.text.index("+second")
    await chat.click(thread.root, "View diff")
    await chat.told("+second words")

    await site.does(thread.session, "echo later > three.txt")
    await chat.click(card, "View diff")
    assert "three.txt" not in await chat.told("Commit " + site.asks()[0].details.commit[:8])

    await chat.reply(thread, "!image")
    await chat.until(lambda: [f for m in chat.posts(thread) for f in m.files if f.content == puppet.PNG])


@pytest.mark.long
async def test_a_failed_or_empty_turn_is_marked_as_failed_and_a_full_context_can_be_compacted(chat):
    thread = await chat.spawn("Begin")
    await chat.receipt(await chat.reply(thread, "!nothing"), "failed")
    assert chat.pinged(await chat.posted(thread, "no answer")) == {chat.user}
    await chat.receipt(await chat.reply(thread, "!error out of credit"), "failed")
    await chat.status(thread, "The last turn failed")
    await chat.reply(thread, "!full")
    await chat.posted(thread, "context is full", button="Compact")


@pytest.mark.long
async def test_a_later_session_takes_over_a_thread_and_a_crash_posts_no_card_twice(chat, site):
    report = await chat.fake.say(chat.user, "It is broken")
    asked = await chat.fake.say(chat.user, "Said before the task", thread=report)
    first, old = await spawn_at(site, chat, asked, "The first task", under=report)
    await chat.posted(first, "echo: The first task")
    await site.command(Kill, session=first.session)
    await chat.until(lambda: "Killed" in old)

    # The platform takes the card, and the bot dies before it can learn that.
    post, search = ("chat.postMessage", "conversations.replies")
    if chat.surface == "discord":
        post, search = ("create_message", "list_messages")
    chat.fake.fail(post, after_effect=True, match="The second task")
    chat.fake.fail(search, times=None, status=503)
    second, _ = await spawn_at(site, chat, asked, "The second task", under=report)
    await site.crash("bot")
    chat.fake.heal()
    await chat.posted(second, "echo: The second task")
    await chat.mention("and this", second)
    await chat.posted(second, "echo: and this")
    assert len([m for m in chat.fake.thread(report) if "started by" in m]) == 2
    assert len(site.prompts) == 3


async def test_nothing_from_a_private_place_appears_in_a_wider_one(chat, site, system):
    other = OnDiscord(system.discord) if chat.surface == "slack" else OnSlack(system.slack)
    if chat.surface == "slack":
        channel = chat.fake.add_channel("C0SECRET", private=True)
    else:
        channel = chat.fake.add_channel(members=[chat.user])
    earlier = set(other.fake.posts())
    message = await chat.fake.say(chat.user, "Hush", channel=channel)
    thread, _ = await spawn_at(
        site, chat, message, "Layoffs\n!run echo Layoffs", channel=channel, private=True
    )
    await chat.posted(thread, "Layoffs", button="Allow")

    operator = chat.as_person("operator")
    await system.slack.open_home("U0OPERATOR")
    await operator.command("status")
    await operator.told("1 private session")
    await operator.command("diff", thread.session)
    await operator.told("That session is private")
    await chat.command("status", "mine")
    await chat.told("Layoffs")
    # A later session shows on both platforms, so the private one would have by now.
    public = await site.spawn("For all\n!run echo For all")
    await other.posted(await other.thread(public), "For all", button="Allow")
    await system.slack.until(lambda: "For all" in system.slack.homes["U0OPERATOR"].text)
    wider = [*other.fake.posts(), *chat.fake.messages(), *chat.fake.private(operator.user)]
    assert not [m for m in wider if "Layoffs" in m and m not in earlier]
    assert "Layoffs" not in system.slack.homes["U0OPERATOR"].text


@pytest.mark.long
async def test_a_locked_thread_is_said_once_and_its_messages_go_to_the_channel_unless_that_is_wider(
    chat, site
):
    def lock(root):
        chat.fake.lock(root) if chat.surface == "slack" else chat.fake.archive(root, locked=True)

    report = await chat.fake.say(chat.user, "Between us")
    asked = await chat.fake.say(chat.user, "Go on", thread=report)
    secret, _ = await spawn_at(site, chat, asked, "Secret", under=report, private=True)
    thread = await chat.spawn("Locked out")
    for each in (secret, thread):
        await chat.posted(each, "echo: ")
        lock(each.root)

    await site.does(secret.session, "echo hush-hush")
    for words in ("first", "second"):
        await site.send(thread.session, f"the {words}")
        await chat.until(lambda words=words: chat.roots_of(f"echo: the {words}"))
    assert len(chat.roots_of("The thread of “Locked out” is locked")) == 1
    assert not chat.roots_of("hush-hush") + chat.roots_of("Secret")
