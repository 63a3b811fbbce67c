"""A real `pinard up`, reached over wss:// on loopback."""

import asyncio
import stat
from datetime import timedelta

import pytest

from pinard_core.bus import joining, remote_proxy
from pinard_core.bus.auth import jwt
from pinard_core.bus.credentials import DAEMON, Keyring, connect
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.server.websocket import self_signed
from pinard_core.bus.subjects import Subjects
from pinard_core.bus.view import View
from pinard_core.client.identity import connect_as_user
from pinard_core.client.public import PUBLIC
from pinard_core.config.servers import Listen
from pinard_core.features.attention.model import Assign
from pinard_core.features.grants.model import ChangeGrant, Grant
from pinard_core.model.asks import Ask
from pinard_core.model.commands import BOT, LOCAL, Audit, Decide, Kill, Spawn
from pinard_core.model.errors import Refused, Unavailable
from pinard_core.model.events import Answer
from pinard_core.model.messages import Steer
from pinard_core.model.record import utc_now
from pinard_core.model.remote.enrolment import Invite, Revoke
from pinard_core.model.roles import Role, Speaker
from pinard_core.model.sessions import Origin, Session
from pinard_core.model.workspaces.diffs import DiffQuery
from tests.bus.support import denied, someone_elses_server
from tests.support.configured_nats import ConfiguredNats
from tests.support.site import PATIENCE, eventually

NAMES = Subjects("test")
# Every laptop here claims to be the admin.
BOSS = Speaker(surface="cli", user="boss")
VIEW, NOTES = (f"$KV.{NAMES.own(bucket)}" for bucket in ("view", "notes"))


def steer(deed, session, text=""):
    return Steer(id=f"{deed} {text}", speaker=BOSS, deed=deed, session=session, text=text)


async def test_a_laptop_acts_as_its_person_and_as_nobody_else(office, site, caplog):
    await office.up(permissions="ask")
    dev, guest = await office.laptop("dev"), await office.laptop("guest")
    async with (
        connect_as_user(dev) as seat,
        connect_as_user(guest) as other,
        View.follow(seat.bus, *PUBLIC) as view,
    ):
        bus, me = seat.bus, seat.principal
        spawn = Spawn(id="1", speaker=BOSS, vigne="api", task="!run echo built", origin=Origin(surface="cli"))
        session = await site.session((await bus.command(me, spawn, PATIENCE)).session, started_by="dev")
        ask = await view.until(lambda: next(iter(view.live(Ask).values()), None), PATIENCE)
        assert seat.actor(view.directory, BOSS).role is Role.OPERATOR

        decide = Decide(id="2", speaker=BOSS, ask=ask.id, option="allow")
        with pytest.raises(Refused, match="yours is viewer"):
            await other.bus.command(other.principal, decide)
        with pytest.raises(Refused, match="yours is viewer"):
            await other.steer(steer("send", session.id, "from a viewer"))
        for command in (
            Revoke(id="3", speaker=BOSS, person="boss"),
            Audit(id="4", speaker=BOSS, action="approve", target="x"),
            spawn.but(id="5", origin=Origin(surface="slack", channel="C1")),
        ):
            with pytest.raises(Refused):
                await bus.command(me, command)

        inbox, directory = NAMES.inbox(session.address).subject, f"{VIEW}.live.directory.current"
        forbidden = [
            *(NAMES.command(principal, "decide") for principal in (LOCAL, BOT, other.principal)),
            *(NAMES.agent(session.address, rest) for rest in ("btw", "interrupt", "control")),
            *(inbox, directory, f"{NOTES}.health.bot", NAMES.result(LOCAL, "1")),
            f"$JS.API.STREAM.PURGE.KV_{NAMES.own('view')}",
        ]
        publish = [*forbidden, f"{NAMES.gate(other.principal)}.{remote_proxy.STEER}"]
        subscribe = [">", f"{NAMES.gate('*')}.>", joining.credential(guest).access.reply_prefix + ".>"]
        subscribe += [NAMES.result(principal, "2") for principal in (LOCAL, BOT, other.principal)]
        assert await denied(bus, caplog, publish, subscribe) == publish + subscribe
        for subject in forbidden:
            with pytest.raises(Refused, match="server's own machine"):
                await bus.connection.store(subject, decide.encode())
        # Nor can it have JetStream write there, as the answer to a request that it may make.
        allowed = f"{NAMES.gate(me)}.$JS.API.STREAM.INFO.KV_{NAMES.own('view')}"
        await bus.connection.pass_on(allowed, b"", f"{NOTES}.planted")

        await bus.command(me, decide)
        assert (await site.closed(ask)).decision.by == "dev"
        assert await site.bus.notes.keys("planted") == []
        assert "Queued" in await seat.steer(steer("send", session.id, "from the train"))
        await site.prompted("from the train")
        assert not any("from a viewer" in prompt for prompt in site.prompts)
        await eventually(lambda: ("dev", "send") in {(e["who"], e["action"]) for e in site.audit()})
        assert "boss" not in {entry["who"] for entry in site.audit()}


async def events_on(seat, address):
    return [each.event async for each in seat.bus.events(address, follow=False)]


@pytest.mark.long
async def test_a_laptop_sees_a_private_session_only_while_an_ask_falls_to_its_person(office, site):
    await office.up(permissions="ask")
    async with (
        connect_as_user(await office.laptop("dev")) as seat,
        connect_as_user(await office.laptop("boss")) as admin,
        View.follow(seat.bus, *PUBLIC) as view,
    ):
        bus, me = seat.bus, seat.principal
        # An operator, who can decide their own session's asks.
        site.configure(people=site.config["people"] | {"ana": {"role": "operator"}})
        await view.until(lambda: "ana" in view.directory.people, PATIENCE)
        id = await site.spawn("!run echo salaries", private=True, speaker=BOSS.but(user="ana"))
        ask, session = await site.ask("permission"), await site.session(id)
        public = await site.spawn("!say hello")
        await view.until(lambda: view.current(Session, public), PATIENCE)
        for seen in (view, await View.load(bus, *PUBLIC)):
            assert (list(seen.live(Session)), seen.live(Ask)) == ([public], {})
        assert await view.get(Session, id) is await view.get(Ask, ask.id) is None
        assert await events_on(seat, session.address) == []
        decide = Decide(id="1", speaker=BOSS, ask=ask.id, option="allow")
        for attempt in (
            lambda: view.session(id),
            lambda: bus.command(me, decide),
            lambda: bus.command(me, Kill(id="2", speaker=BOSS, session="salaries")),
            lambda: bus.query(me, DiffQuery(speaker=BOSS, session=id), DiffQuery),
            lambda: seat.steer(steer("send", id, "tell me")),
            lambda: bus.command(
                me, Spawn(id="4", speaker=BOSS, vigne="api", task="Next", after=(id,), origin=session.origin)
            ),
        ):
            with pytest.raises(Refused, match="private"):
                await attempt()
        assert (await View.load(admin.bus, *PUBLIC)).current(Session, id)
        assert await events_on(admin, session.address)

        await site.command(Assign, ask=ask.id, text="dev")
        await view.until(lambda: view.current(Session, id) and view.current(Ask, ask.id), PATIENCE)
        assert await events_on(seat, session.address)
        await bus.command(me, decide.but(id="3"))
        await view.until(lambda: not (view.current(Session, id) or view.live(Ask)), PATIENCE)

        await site.send(id, "!run echo bonuses")
        await site.decide(granted := await site.ask("permission", lambda new: new.id != ask.id), "always")
        revoke = ChangeGrant(id="5", speaker=BOSS, action="revoke", grant=granted.id)
        # A wider grant is shown to everyone, and a laptop cannot speak from a chat's place.
        widen = revoke.but(id="6", action="set", words="project")
        for command in (revoke, widen, revoke.but(id="7", origin=session.origin)):
            with pytest.raises(Refused, match="private"):
                await bus.command(me, command, PATIENCE)
        await admin.bus.command(admin.principal, revoke, PATIENCE)
        await site.view.until(lambda: not site.view.live(Grant), PATIENCE)


@pytest.mark.long
async def test_a_laptop_reads_no_direct_message_of_a_conductor(office, site):
    await office.up(conductors={"agent": "puppet"})
    [conductor] = await site.view.until(lambda: list(site.view.live(Session).values()), PATIENCE)
    subject = NAMES.agent(conductor.address, f"events.{Answer.type}")
    for channel in ("D1", "C1"):
        answer = Answer(text=channel, origin=Origin(surface="slack", channel=channel))
        async with connect(site.vignoble, DAEMON) as bus:
            await bus.connection.store(subject, answer.encode())
    async with connect_as_user(await office.laptop("dev")) as seat:
        events = await events_on(seat, conductor.address)
    assert [event.text for event in events if isinstance(event, Answer)] == ["C1"]


async def test_a_code_works_once_and_revoking_ends_it_at_once(office, site):
    await office.up()
    code, unused = await office.code("dev"), await office.code("dev")
    outcomes = await asyncio.gather(office.join(code), office.join(code), return_exceptions=True)
    dev, second = sorted(outcomes, key=lambda outcome: isinstance(outcome, Refused))
    assert "already used" in str(second)
    with pytest.raises(Refused, match="expired"):
        await office.join(await office.code("dev", life=timedelta(0)))
    with pytest.raises(Refused):
        async with joining.connect(unused.access, "test") as bus:
            await bus.view.revision()
    stranger = unused.access.but(ca=self_signed("127.0.0.1")[0].decode())
    with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        await office.join(unused.but(access=stranger))

    guest, boss = await office.laptop("guest"), await office.laptop("boss")
    async with connect_as_user(boss) as admin:
        invite = Invite(id="1", speaker=BOSS, person="dev", key=a_key().public, expires_at=utc_now())
        with pytest.raises(Refused, match="server's machine"):
            await admin.bus.command(admin.principal, invite)
        # They send nothing, so only the server's closing of the connection can end these blocks.
        with pytest.raises(Refused, match="revoked"):
            async with connect_as_user(dev), asyncio.timeout(PATIENCE):
                await admin.bus.command(admin.principal, Revoke(id="2", speaker=BOSS, person="DEV"))
                await asyncio.Future()
        with pytest.raises(Refused, match="revoked"):
            async with connect_as_user(guest), asyncio.timeout(PATIENCE):
                site.configure(people={"dev": {"role": "operator"}, "boss": {"role": "viewer"}})
                await asyncio.Future()
        with pytest.raises(Refused, match="yours is viewer"):
            await admin.bus.command(admin.principal, Kill(id="3", speaker=BOSS, session="any"))
    with pytest.raises(Refused, match="withdrawn"):
        await office.join(unused)

    # The server alone, started again with no daemon to remind it.
    await site.stop()
    server = OwnServer(site.vignoble)
    server.prepare(Listen(address=office.address))
    async with ConfiguredNats(server.command()):
        for laptop in (dev, guest):
            with pytest.raises(Refused, match="revoked"):
                async with connect_as_user(laptop, patient=True):
                    pass
        async with connect_as_user(boss) as admin:
            with pytest.raises(Unavailable, match="daemon is not running"):
                await admin.bus.command(admin.principal, Kill(id="4", speaker=BOSS, session="any"))
            with pytest.raises(Unavailable, match="daemon is not running"):
                await View.load(admin.bus, *PUBLIC)
        past = Keyring(site.vignoble).invitation(
            Listen(address=office.address), a_key(), utc_now() - timedelta(minutes=1)
        )
        with pytest.raises(Refused, match="expired"):
            await office.join(unused.but(access=past))


def a_key():
    return jwt.Key(jwt.new_seed(jwt.USER))


@pytest.mark.long
async def test_the_command_line_from_a_laptop(office, site):
    await office.up(permissions="ask")
    assert "Did you mean 'dev'" in (await site.pinard("invite", "deb", status=2)).err
    code = (await site.pinard("invite", "dev")).out.strip()
    assert "as dev" in (await office.typed("desktop", "join", code[:80], code[80:])).out
    assert "already used" in (await office.typed("desktop", "join", code, status=1)).err
    [file] = (site.folder / "laptop-home").rglob("*.json")
    assert [stat.S_IMODE(path.stat().st_mode) for path in (file, file.parent)] == [0o600, 0o700]

    id = (await office.typed("spawn", "api", "!run echo built")).out.strip()
    await site.ask("permission")
    [ask] = (await office.typed("asks", "--json")).json
    assert "by dev" in (await office.typed("decide", ask["id"], "allow")).out
    await office.typed("send", id, f"!wait {site.folder}/never")
    await site.prompted("!wait")
    assert (await office.typed("btw", id, "how far?")).out.strip()
    await office.typed("interrupt", id)
    assert "has ended" in (await office.typed("kill", id)).out
    assert [s["started_by"] for s in (await office.typed("status", "--all", "--json")).json["sessions"]] == [
        "dev"
    ]
    await office.typed("restore", id)
    for words in (["UP"], ["attach", id], ["invite", "boss"], ["config", "get", "agent"]):
        assert "needs the server's machine" in (await office.typed(*words, status=2)).err

    assert "1 laptop" in (await site.pinard("revoke", "dev")).out
    assert "revoked" in (await office.typed("status", status=1)).err
    await office.typed("desktop", "join", (await site.pinard("invite", "dev")).out)
    assert id in (await office.typed("status")).out


@pytest.mark.long
async def test_a_laptop_follows_through_crashes_and_waits_for_no_other(office, site):
    await office.up(permissions="ask")
    async with connect_as_user(await office.laptop("dev")) as seat, View.follow(seat.bus, *PUBLIC) as view:
        await site.crash("bus", "daemon")
        await eventually(lambda: site.bus.connection.connected)
        id = await site.spawn("!run echo built")
        await view.until(lambda: view.live(Ask), PATIENCE)

        release = site.folder / "release"
        asking = asyncio.create_task(seat.steer(steer("btw", id, f"!wait {release}\n!say still here")))
        await eventually(lambda: str(release) in site.log.read_text())
        await seat.steer(steer("send", id, "meanwhile"))
        assert await site.spawn("another")
        assert not asking.done()
        release.touch()
        assert "still here" in await asking


@pytest.mark.long
async def test_someone_elses_server_with_a_signing_key(office, site, tmp_path):
    for name, data in zip(("tls.crt", "tls.key"), self_signed("127.0.0.1"), strict=True):
        (tmp_path / name).write_bytes(data)
    tls = f'tls: {{cert_file: "{tmp_path}/tls.crt", key_file: "{tmp_path}/tls.key"}}'
    websocket = f'websocket: {{listen: "{office.address}", {tls}}}\n'
    async with someone_elses_server(tmp_path, websocket) as (url, account, signing):
        env = {"PINARD_NATS_URL": url, "PINARD_NATS_SIGNING_KEY": signing.seed}
        env["PINARD_NATS_ACCOUNT"] = account.public
        await office.up(env=env, listen={"address": office.address, "ca": str(tmp_path / "tls.crt")})
        with pytest.raises(Refused, match="revoked"):
            async with connect_as_user(await office.laptop("dev")) as seat:
                assert "dev" in (await View.load(seat.bus, *PUBLIC)).directory.people
                await site.command(Revoke, person="dev")
                await View.load(seat.bus, *PUBLIC)
        assert ("revoke", "dev") in await eventually(
            lambda: {(e["action"], e["target"]) for e in site.audit() if e["action"] == "revoke"}
        )
