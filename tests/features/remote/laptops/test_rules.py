import json
import socket
import textwrap
from datetime import timedelta

import pytest

from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Access, Code
from pinard_core.bus.client import Bus
from pinard_core.bus.connection import RELAYED
from pinard_core.bus.credentials import Keyring
from pinard_core.bus.remote_proxy import passage
from pinard_core.bus.server.settings import OwnServer
from pinard_core.bus.server.websocket import self_signed
from pinard_core.bus.subjects import EVENTS, INBOXES, Subjects
from pinard_core.config.servers import Listen
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.model.errors import ConfigError, Refused, UsageError
from pinard_core.model.record import utc_now
from tests.support.configured_nats import ConfiguredNats, a_vignoble, free_port

NAMES, ME = Subjects("test"), "laptop-0123456789abcdef"
VIEW, NOTES = (NAMES.own(bucket) for bucket in ("view", "notes"))
KEY, LATER = jwt.Key(jwt.new_seed(jwt.USER)), utc_now() + timedelta(hours=1)
CODE = Code(vignoble="test", access=Access(url="wss://127.0.0.1:1", seed=KEY.seed), expires_at=LATER)
PULL = {"batch": 1, "expires": 10**9, "no_wait": False}


def listening(tmp_path, text):
    (tmp_path / "vignes.yaml").write_text(f"vignes:\nlisten: {text}\n")
    return load(Vignoble(tmp_path)).listen


@pytest.mark.parametrize(
    ("text", "address", "interface"),
    [
        ("Pinard.example.com", "wss://pinard.example.com:7443", "0.0.0.0"),
        ("wss://localhost:9000/", "wss://localhost:9000", "127.0.0.1"),
        ('"[::1]:9000"', "wss://[::1]:9000", "::1"),
        ("{address: box:443, bind: 10.0.0.2}", "wss://box:443", "10.0.0.2"),
    ],
)
def test_listen_is_one_line_or_a_section(tmp_path, text, address, interface):
    listen = listening(tmp_path, text)
    assert (listen.address, listen.interface) == (address, interface)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        *((text, "name and port") for text in ("7443", "true", "0.0.0.0:7443", "ws://box", "box:70000")),
        ("{address: box, certificate: a.pem}", "both certificate and key"),
        ("{address: box, certificat: a.pem}", "Did you mean 'certificate'"),
    ],
)
def test_a_wrong_listen_is_explained(tmp_path, text, said):
    with pytest.raises(ConfigError, match=said):
        listening(tmp_path, text)


def test_a_code_survives_being_pasted():
    wrapped = "\r\n> ".join(textwrap.wrap(CODE.text(), 40))
    for pasted in (CODE.text(), wrapped, f"`pinard desktop join {CODE.text()}`", f"“{CODE.text()}” thanks"):
        assert Code.read(pasted) == CODE


def test_a_damaged_code_is_named_as_such():
    text = CODE.text()
    for pasted in (text[:-8], text[:40] + text[41:], "pinard1", CODE.but(vignoble="../x").text()):
        with pytest.raises(UsageError, match="cut short or damaged"):
            Code.read(pasted)
    with pytest.raises(UsageError, match="not a code"):
        Code.read("123456")


def reader(subject, **more):
    return {"config": {"filter_subject": subject, "opt_start_seq": 1, "description": RELAYED, **more}}


@pytest.mark.parametrize(
    ("subject", "body"),
    [
        (NAMES.command(ME, "*"), {}),
        (Subjects("other").command(ME, "kill"), {}),
        (f"$JS.API.STREAM.MSG.GET.KV_{NOTES}", {}),
        (f"$JS.API.CONSUMER.CREATE.KV_{NOTES}", reader(f"$KV.{NOTES}.>")),
        (f"$JS.API.CONSUMER.CREATE.{EVENTS}", reader("pinard.*.parcelles.>")),
        (f"$JS.API.CONSUMER.CREATE.{INBOXES}", reader("pinard.test.>")),
        (f"$JS.API.CONSUMER.CREATE.{NAMES.own('commands')}", reader("pinard.test.>")),
        (f"$JS.API.CONSUMER.CREATE.KV_{VIEW}", []),
        # As the first release asks.
        (f"$JS.API.CONSUMER.CREATE.KV_{VIEW}", reader(f"$KV.{VIEW}.>", description="")),
        (f"$JS.API.CONSUMER.MSG.NEXT.{EVENTS}.{NAMES.daemon_events.name}", PULL),
        (f"$JS.API.CONSUMER.MSG.NEXT.KV_{VIEW}.{ME}-1", PULL | {"expires": 0}),
    ],
)
def test_the_gate_refuses(subject, body):
    with pytest.raises(Refused):
        passage(NAMES, ME, subject, json.dumps(body).encode(), "1")


def test_a_reader_cannot_be_made_to_deliver_elsewhere_or_to_last():
    asked = reader(f"$KV.{VIEW}.>", deliver_subject="elsewhere", durable_name="daemon", name="daemon")
    passed = passage(NAMES, ME, f"$JS.API.CONSUMER.CREATE.KV_{VIEW}", json.dumps(asked).encode(), "1")
    config = json.loads(passed.data)["config"]
    assert config["name"] == f"{ME}-1"
    assert not config.keys() & {"deliver_subject", "durable_name"}


def test_a_laptop_finds_what_it_joined_unless_another_is_nearer(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("AOC_CONFIG", raising=False)
    monkeypatch.chdir(tmp_path)

    def joined(name):
        vignoble = Vignoble.on_laptop(name)
        vignoble.root.mkdir(parents=True)
        vignoble.credential_file.touch()
        return vignoble

    first = joined("acme")
    assert (Vignoble.find(), first.name) == (first, "acme")
    second = joined("vignoble-two")
    with pytest.raises(ConfigError, match="several"):
        Vignoble.find()
    assert Vignoble.find(second.root).name == "vignoble-two"
    (tmp_path / "vignes.yaml").touch()
    assert not Vignoble.find().joined


def test_an_invitation_says_what_it_lacks(tmp_path):
    listen, own = Listen(address="localhost"), a_vignoble(tmp_path)
    OwnServer(own).prepare()
    outside = {"PINARD_NATS_URL": "nats://127.0.0.1:1"}
    signing = {"PINARD_NATS_SIGNING_KEY": jwt.new_seed(jwt.ACCOUNT)}
    for vignoble, given, said in (
        (own, None, "Add `listen"),
        (own, listen, "`pinard up` again"),
        (a_vignoble(tmp_path, "unsigned", **outside), listen, "PINARD_NATS_SIGNING_KEY"),
        (a_vignoble(tmp_path, "signed", **outside, **signing), None, "wss:// address"),
    ):
        with pytest.raises(ConfigError, match=said):
            Keyring(vignoble).invitation(given, KEY, LATER)


def test_a_listener_that_cannot_start_leaves_the_bus_working(tmp_path):
    server, port = OwnServer(a_vignoble(tmp_path)), free_port()
    server.prepare(Listen(address=f"localhost:{port}", certificate="no.pem", key="no.pem"))
    assert "no.pem" in server.warning
    with socket.create_server(("127.0.0.1", port)):
        server.prepare(Listen(address=f"localhost:{port}"))
    assert "Cannot listen" in server.warning
    assert "websocket" not in server.config_file.read_text()


async def test_the_users_certificate_is_served_and_its_key_stays_out_of_the_code(tmp_path):
    vignoble = a_vignoble(tmp_path, name="côté cour")
    (vignoble.root / "both.pem").write_bytes(b"".join(self_signed("localhost")))
    listen = Listen(address=f"localhost:{free_port()}", certificate="both.pem", key="both.pem", ca="both.pem")
    server = OwnServer(vignoble)
    server.prepare(listen)
    access = Keyring(vignoble).invitation(listen, KEY, LATER)
    assert "PRIVATE" not in access.ca
    async with ConfiguredNats(server.command()), Bus.connect(access, vignoble.name, "laptop") as bus:
        assert bus.connection.connected
