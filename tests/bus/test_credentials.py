import asyncio
import socket
import stat

import pytest

from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.credentials import Keyring, connect
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.steering import Steering
from pinard_core.bus.subjects import EVENTS, INBOXES, Subjects
from pinard_core.bus.view import View, key
from pinard_core.client.public import PUBLIC
from pinard_core.model.commands import BOT, LOCAL, Kill
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.events import Answer
from pinard_core.model.health import Health
from pinard_core.model.messages import Reply
from pinard_core.model.names import digest
from pinard_core.model.sessions import Address, Origin, Session
from tests.bus.support import denied, someone_elses_server
from tests.support.configured_nats import ConfiguredNats, a_vignoble
from tests.support.records import a_session, an_actor

SESSION = a_session()
MINE, THEIRS = SESSION.address, a_session("api--api-000000").address
NAMES = Subjects("test")


@pytest.fixture
async def vignoble(tmp_path):
    vignoble = a_vignoble(tmp_path)
    own = OwnServer(vignoble)
    own.prepare()
    async with ConfiguredNats(own.command()):
        yield vignoble


@pytest.fixture
async def daemon(vignoble):
    async with connect(vignoble, "daemon") as bus:
        await bus.set_up()
        for address in (MINE, THEIRS):
            await bus.open_mailboxes(address)
        yield bus


def as_worker(vignoble, address=MINE):
    return Bus.connect(Keyring(vignoble).worker(address), vignoble.name, "worker")


async def test_a_worker_can_do_its_work(vignoble, daemon, caplog):
    attachment = await daemon.put_file("a.txt", "", b"hello")
    async with as_worker(vignoble) as worker:
        await worker.emit(MINE, Answer(text="done"))
        assert await worker.get_file(attachment) == b"hello"
        assert await daemon.get_file(await worker.put_file("b.txt", "", b"mine", MINE.session)) == b"mine"
        for consumer in (NAMES.inbox(MINE), NAMES.control(MINE)):
            await daemon.connection.store(consumer.subject, b"work")
            message = await worker.connection.next(consumer)
            assert (message.data, await worker.connection.backlog(consumer)) == (b"work", 1)
            await worker.connection.acknowledge(message)
            assert await worker.connection.backlog(consumer) == 0
        assert await denied(worker, caplog, [NAMES.agent(MINE, "output")]) == []
    assert [h.event.text async for h in daemon.events(MINE, follow=False)] == ["done"]


async def test_a_worker_is_denied_the_rest(vignoble, daemon, caplog):
    theirs = NAMES.inbox(THEIRS)
    publish = [
        *(NAMES.agent(THEIRS, rest) for rest in ("events.agent_idle", "output", "inbox", "btw", "interrupt")),
        *(NAMES.agent(MINE, rest) for rest in ("events.needs_approval", "events.novel", "inbox", "control")),
        *(NAMES.command(principal, "decide") for principal in (LOCAL, BOT)),
        NAMES.chunk("abc", 0),
        NAMES.chunk(digest(THEIRS.session), "abc-0"),
        f"$KV.{NAMES.own('view')}.live.directory.current",
        f"$KV.{NAMES.own('notes')}.health.bot",
        f"$JS.API.CONSUMER.MSG.NEXT.{theirs.stream}.{theirs.name}",
        f"$JS.API.CONSUMER.INFO.{theirs.stream}.{theirs.name}",
        f"$JS.ACK.{theirs.stream}.{theirs.name}.1.1.1.1.0",
        f"$JS.API.CONSUMER.CREATE.{INBOXES}",
        f"$JS.API.STREAM.DELETE.{INBOXES}",
        f"$JS.API.STREAM.INFO.{NAMES.own('files')}",
        f"$JS.API.DIRECT.GET.{NAMES.own('files')}",
        Keyring(vignoble).principal(BOT).reply_prefix + ".unasked",
    ]
    subscribe = [">", NAMES.agent(THEIRS, "btw"), NAMES.agent(None, "btw"), NAMES.agent(THEIRS, "output")]
    subscribe += [Keyring(vignoble).worker(THEIRS).reply_prefix + ".>", NAMES.chunk("*", "*")]
    async with as_worker(vignoble) as worker:
        assert await denied(worker, caplog, publish, subscribe) == publish + subscribe


async def test_a_worker_learns_nothing_by_fetching_files_with_a_wildcard(vignoble, daemon):
    file = await daemon.put_file("a.txt", "", b"private")
    async with as_worker(vignoble) as worker:
        answer = await worker.connection.request(NAMES.fetch_chunk("*", "*"), b"", 10)
    assert b"private" not in answer.data
    assert file.id not in str(answer.headers)


async def test_a_worker_with_the_longest_names_gets_in(tmp_path):
    vignoble = a_vignoble(tmp_path, name="v" * 36)
    address = Address(vignoble="v" * 36, parcelle="p" * 36, session=f"{'p' * 36}--{'n' * 36}-3f9c2a")
    own = OwnServer(vignoble)
    own.prepare()
    async with ConfiguredNats(own.command()), as_worker(vignoble, address) as worker:
        assert worker.connection.connected


@pytest.fixture(params=[BOT, LOCAL])
def principal(request):
    return request.param


@pytest.fixture
async def surface(vignoble, daemon, principal):
    await daemon.view.put(key("sessions", SESSION.id, ended=False), SESSION)
    async with connect(vignoble, principal) as bus:
        yield bus


async def test_a_surface_reads_the_view_and_keeps_notes_and_files(surface):
    view = await View.load(surface, *PUBLIC)
    assert list(view.live(Session)) == [SESSION.id]
    assert await view.get(Session, "gone") is None
    assert await surface.view.keys(">") == [key("sessions", SESSION.id, ended=False)]

    await surface.report(Health(component="bot"))
    assert [health.component for health in await surface.health()] == ["bot"]
    await surface.notes.remove("health.bot")
    assert await surface.health() == []
    assert await surface.get_file(await surface.put_file("a.txt", "", b"hello")) == b"hello"


async def test_a_surface_commands_the_daemon_and_hears_its_result(daemon, surface, principal):
    await daemon.connection.declare(NAMES.daemon_commands)
    heard = asyncio.Queue()
    async with surface.connection.listen(NAMES.result(principal, "1"), heard.put_nowait):
        await surface.submit(principal, Kill(id="1", speaker=an_actor().speaker, session="s"))
        assert (await daemon.connection.next(NAMES.daemon_commands)).subject.endswith(f"{principal}.kill")
        await daemon.connection.announce(NAMES.result(principal, "1"), b"result")
        assert (await heard.get()).data == b"result"


async def test_a_surface_steers_a_worker_and_hears_it(vignoble, surface, principal):
    steering = Steering(surface, await View.load(surface, *PUBLIC), principal, an_actor())
    heard = asyncio.Queue()
    async with (
        as_worker(vignoble) as worker,
        surface.connection.listen(NAMES.agent(None, "output"), heard.put_nowait),
        worker.connection.listen(NAMES.agent(MINE, "btw"), heard.put_nowait),
    ):
        assert await steering.send(SESSION, "hello", id="2", origin=Origin(surface="slack"))
        await worker.connection.announce(NAMES.agent(MINE, "output"), b"text")
        assert (await heard.get()).data == b"text"
        await worker.emit(MINE, Answer(text="listening"))
        asking = asyncio.create_task(steering.btw(SESSION, "why?", id="3"))
        await worker.connection.announce((await heard.get()).reply, Reply(text="because").encode())
        assert await asking == "because"
    assert [h.event.text async for h in surface.events(None, follow=False)] == ["listening"]
    assert await surface.newest_event() == 1


async def test_the_bot_is_denied_the_rest(vignoble, daemon, caplog):
    view, inbox = NAMES.own("view"), NAMES.inbox(MINE)
    publish = [
        NAMES.command(LOCAL, "decide"),
        NAMES.agent(MINE, "control"),
        NAMES.agent(MINE, "events.turn_ended"),
        NAMES.result(LOCAL, "1"),
        Subjects("other").command(BOT, "spawn"),
        f"$KV.{view}.live.directory.current",
        *(f"$JS.API.STREAM.{verb}.KV_{view}" for verb in ("MSG.DELETE", "PURGE", "UPDATE", "DELETE")),
        f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.{NAMES.daemon_events.name}",
        f"$JS.API.CONSUMER.MSG.NEXT.{inbox.stream}.{inbox.name}",
        f"$JS.API.CONSUMER.DURABLE.CREATE.{EVENTS}.mine",
    ]
    subscribe = [">", NAMES.result(LOCAL, "1"), NAMES.command("*", "*"), NAMES.agent(MINE, "btw")]
    async with connect(vignoble, BOT) as bot:
        assert await denied(bot, caplog, publish, subscribe) == publish + subscribe


async def test_nobody_gets_in_without_a_credential_of_this_vignoble(vignoble, tmp_path):
    ours, other = Keyring(vignoble).principal(LOCAL), a_vignoble(tmp_path, name="other")
    OwnServer(other).prepare()
    theirs = Keyring(other).principal(LOCAL)
    for access in (Access(url=ours.url), theirs.but(url=ours.url), ours.but(seed=theirs.seed)):
        with pytest.raises(Unavailable, match="Authorization Violation"):
            async with Bus.connect(access, "test", "stranger"):
                pass


async def test_a_vignoble_that_is_not_running_says_to_start_it(tmp_path):
    vignoble = a_vignoble(tmp_path)
    for _ in ("never run", "stopped"):
        with pytest.raises(Unavailable, match="pinard up"):
            async with connect(vignoble, LOCAL):
                pass
        OwnServer(vignoble).prepare()


def test_keys_are_private_and_the_port_is_kept_until_it_is_taken(tmp_path):
    vignoble = a_vignoble(tmp_path)
    own = OwnServer(vignoble)
    assert own.prepare() == ""
    first = own.settings()
    assert (own.prepare(), own.settings()) == ("", first)
    assert {stat.S_IMODE(file.stat().st_mode) for file in (vignoble.state / "bus").iterdir()} == {0o600}
    with socket.create_server(("127.0.0.1", first.port)):
        assert f"taken port {first.port}" in own.prepare()
    assert own.settings().port != first.port
    assert own.settings().account == first.account


async def test_a_signing_key_limits_workers_on_someone_elses_server(tmp_path, caplog):
    async with someone_elses_server(tmp_path) as (url, account, signing):
        vignoble = a_vignoble(
            tmp_path,
            PINARD_NATS_URL=url,
            PINARD_NATS_SIGNING_KEY=signing.seed,
            PINARD_NATS_ACCOUNT=account.public,
        )
        assert not Keyring(vignoble).warnings
        async with connect(vignoble, "daemon") as daemon, as_worker(vignoble) as worker:
            await daemon.set_up()
            await worker.emit(MINE, Answer(text="hello"))
            assert await daemon.newest_event() == 1
            assert await denied(worker, caplog, [NAMES.command(LOCAL, "kill")])


async def test_a_creds_file_is_shared_with_a_warning(tmp_path):
    async with someone_elses_server(tmp_path) as (url, account, _):
        vignoble = a_vignoble(tmp_path, PINARD_NATS_URL=url, PINARD_NATS_CREDS="team.creds")
        user = jwt.Key(jwt.new_seed(jwt.USER))
        token = jwt.user_jwt(account, account.public, user.public, "team", {})
        (vignoble.root / "team.creds").write_bytes(
            f"\ufeff-----BEGIN NATS USER JWT-----\r\n{token}\r\n------END NATS USER JWT------\r\n\r\n"
            f"-----BEGIN USER NKEY SEED-----\r\n{user.seed}\r\n------END USER NKEY SEED------\r\n".encode()
        )
        assert "Workers share" in Keyring(vignoble).warnings[0]
        async with as_worker(vignoble) as worker:
            assert worker.connection.connected


SEED = jwt.new_seed(jwt.ACCOUNT)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PINARD_NATS_URL", "http://u:hunter2@127.0.0.1:1"),
        ("PINARD_NATS_URL", "nats://u:hunter2/x@127.0.0.1:1"),
        ("PINARD_NATS_URL", "nats://127.0.0.1:1,ws://127.0.0.1:2"),
        ("PINARD_NATS_CREDS", "hunter2"),
        ("PINARD_NATS_CREDS", "vignes.yaml"),
        ("PINARD_NATS_CA", "vignes.yaml"),
        ("PINARD_NATS_SIGNING_KEY", "hunter2"),
        pytest.param("PINARD_NATS_SIGNING_KEY", SEED[:9] + "AB"[SEED[9] == "A"] + SEED[10:], id="mistyped"),
        ("PINARD_NATS_ACCOUNT", "hunter2"),
    ],
)
def test_a_wrong_setting_is_named_and_not_shown(tmp_path, variable, value):
    env = {"PINARD_NATS_URL": "nats://127.0.0.1:1", "PINARD_NATS_SIGNING_KEY": SEED, variable: value}
    with pytest.raises(ConfigError, match=variable) as caught:
        Keyring(a_vignoble(tmp_path, **env))
    assert "hunter2" not in str(caught.value)
