"""Which bus a vignoble uses, and a credential for each party that is limited to its own work."""

import contextlib
import hmac
import json
import re
import ssl
from collections.abc import AsyncIterator
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

import nkeys

from pinard_core.bus import permissions
from pinard_core.bus.auth import jwt
from pinard_core.bus.auth.access import Access
from pinard_core.bus.client import Bus
from pinard_core.bus.server import websocket
from pinard_core.bus.server.settings import OwnServer, account_claims
from pinard_core.bus.subjects import Subjects
from pinard_core.config.servers import Listen
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.model.remote.enrolment import INVITED, principal_of
from pinard_core.model.sessions import Address, Session

DAEMON = "daemon"

_START_IT = "Start it with `pinard up`."
_SHARED = (
    "Workers share Pinard's one credential for the bus, so the bus cannot keep them to their own sessions. "
    "Set PINARD_NATS_SIGNING_KEY and PINARD_NATS_ACCOUNT to give each its own."
)
_CANNOT_ENROL = (
    "Pinard cannot limit a laptop to one person on that server, so it enrols none. "
    "Set PINARD_NATS_SIGNING_KEY and PINARD_NATS_ACCOUNT."
)
_SET_LISTEN = "Add `listen: HOST:PORT` to vignes.yaml, with the name by which they reach it."
_REVOKE_SECONDS = 5


def outside_url(vignoble: Vignoble) -> str:
    """The URL of someone else's server, or "" where the vignoble runs its own."""
    return vignoble.env.get("PINARD_NATS_URL", "").strip()


class Keyring:
    def __init__(self, vignoble: Vignoble) -> None:
        if vignoble.joined:
            raise vignoble.needs_the_server("That")
        self._vignoble = vignoble
        self._names = Subjects(vignoble.name)
        self._signer: jwt.Key | None
        if url := outside_url(vignoble):
            self._access = _outside_access(vignoble, url)
            self._signer, self._account = _outside_signer(vignoble)
        elif settings := OwnServer(vignoble).settings():
            self._access = Access(url=settings.url)
            self._signer = jwt.Key(settings.account)
            self._account = self._signer.public
        else:
            raise Unavailable(f"Pinard has never run here. {_START_IT}")
        self.warnings: tuple[str, ...] = () if self._signer else (_SHARED,)

    def principal(self, name: str) -> Access:
        """A credential for `daemon`, or for a surface's principal: `local` or `bot`."""
        if name == DAEMON:
            return self._issue(permissions.for_daemon(self._names))
        return self._issue(permissions.for_surface(self._names, name))

    def worker(self, address: Address) -> Access:
        return self._issue(permissions.for_worker(self._names, address))

    def remote_worker(self, session: Session) -> Access:
        """A credential for a worker on a host, which adds the address that it dials."""
        names, key = self._names, self.remote_worker_key(session)
        grant = permissions.for_remote_worker(names, session.id, session.moves)
        return Access(
            url="",
            seed=key.seed,
            jwt=self.vouch(key.public, grant),
            live_jwt=self.vouch(key.public, permissions.for_remote_worker_live(names, session.address)),
            reply_prefix=grant.reply_prefix,
            gate=names.remote_worker(session.id, session.moves),
        )

    def remote_worker_key(self, session: Session) -> jwt.Key:
        """That worker's key. It is the same between moves, so a move can revoke it with nothing stored."""
        if not self._signer:
            raise ConfigError(_CANNOT_ENROL)
        raw = hmac.digest(
            self._signer.seed.encode(), f"worker {session.id} {session.moves}".encode(), "sha256"
        )
        return jwt.Key(nkeys.encode_seed(raw, jwt.USER).decode())

    def vouch(self, key: str, grant: permissions.Grant, expires: datetime | None = None) -> str:
        """A JWT for a public key, whose seed may be on another machine."""
        if not self._signer:
            raise ConfigError(_CANNOT_ENROL)
        return jwt.user_jwt(self._signer, self._account, key, grant.holder, grant.claims(), expires)

    def invitation(self, listen: Listen | None, key: jwt.Key, expires: datetime) -> Access:
        """A credential for another machine. The daemon lets it do nothing but join."""
        principal = principal_of(INVITED, key.public)
        grant = permissions.for_guest(self._names, principal)
        token = self.vouch(key.public, grant, expires)
        return self._remote_access(listen).but(
            jwt=token, seed=key.seed, reply_prefix=grant.reply_prefix, gate=self._names.gate(principal)
        )

    def _remote_access(self, listen: Listen | None) -> Access:
        if outside_url(self._vignoble):
            url = listen.address if listen else self._access.where
            if not url.lower().startswith("wss://"):
                raise ConfigError(f"Laptops need that server's wss:// address. {_SET_LISTEN}")
            ca = (listen and listen.ca) or self._vignoble.env.get("PINARD_NATS_CA", "").strip()
            return Access(
                url=url, ca=websocket.authority(self._vignoble.root / Path(ca).expanduser()) if ca else ""
            )
        if not listen:
            raise ConfigError(
                f"The bus does not listen for laptops. {_SET_LISTEN} Then start `pinard up` again."
            )
        settings = OwnServer(self._vignoble).settings()
        if not (settings and settings.entrance and settings.entrance.url == listen.address):
            raise ConfigError(
                f"The bus does not listen at {listen.address} yet. "
                "Start `pinard up` again, and mind its warnings."
            )
        return Access(url=settings.entrance.url, ca=settings.entrance.ca)

    def _issue(self, grant: permissions.Grant) -> Access:
        if not self._signer:
            return self._access
        user = jwt.Key(jwt.new_seed(jwt.USER))
        token = self.vouch(user.public, grant)
        return self._access.but(jwt=token, seed=user.seed, reply_prefix=grant.reply_prefix)


@contextlib.asynccontextmanager
async def connect(vignoble: Vignoble, principal: str, *, patient: bool = False) -> AsyncIterator[Bus]:
    access = Keyring(vignoble).principal(principal)
    async with contextlib.AsyncExitStack() as stack:
        try:
            bus = await stack.enter_async_context(
                Bus.connect(access, vignoble.name, principal, patient=patient)
            )
        except Unavailable as error:
            if outside_url(vignoble):
                raise Unavailable(f"{error} Check that server, and the PINARD_NATS_ settings.") from error
            raise Unavailable(f"Pinard is not running: its bus does not answer. {_START_IT}") from error
        yield bus


def _outside_access(vignoble: Vignoble, url: str) -> Access:
    access = Access(url=url, ca=_named_file(vignoble, "PINARD_NATS_CA"))
    if {_transport(server) for server in access.servers} not in ({"tcp"}, {"websocket"}):
        # The value is not shown, as it may hold a password.
        raise ConfigError(
            "PINARD_NATS_URL must look like nats://HOST:PORT, or the same with tls://, ws:// or wss://. "
            "A list cannot mix websockets with the others. Percent-encode any punctuation in a password."
        )
    if access.ca:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=access.ca)
        except ssl.SSLError:
            raise ConfigError("PINARD_NATS_CA must name a file of certificates, as PEM.") from None
    if not (creds := _named_file(vignoble, "PINARD_NATS_CREDS")):
        return access
    token, seed = re.search(r"\beyJ[\w-]+\.[\w-]+\.[\w-]+", creds), re.search(r"\bSU[A-Z2-7]{56}\b", creds)
    if not (token and seed):
        raise ConfigError("PINARD_NATS_CREDS must name a .creds file, which holds a user's JWT and seed.")
    return access.but(jwt=token[0], seed=seed[0])


def _transport(server: str) -> str | None:
    try:
        parts = urlsplit(server if "://" in server else f"nats://{server}")
        if not parts.hostname or parts.port == 0:
            return None
    except ValueError:
        return None
    return {"nats": "tcp", "tls": "tcp", "ws": "websocket", "wss": "websocket"}.get(parts.scheme)


def _outside_signer(vignoble: Vignoble) -> tuple[jwt.Key | None, str]:
    """The key that signs for users, and the account that they belong to."""
    if not (seed := vignoble.env.get("PINARD_NATS_SIGNING_KEY", "").strip()):
        return None, ""
    if not _is_account_seed(seed):
        raise ConfigError(
            "PINARD_NATS_SIGNING_KEY must be an account's seed: 58 characters, starting with SA."
        )
    signer = jwt.Key(seed)
    account = vignoble.env.get("PINARD_NATS_ACCOUNT", "").strip() or signer.public
    if not re.fullmatch(r"A[A-Z2-7]{55}", account):
        raise ConfigError(
            "PINARD_NATS_ACCOUNT must be an account's public key: 56 characters, starting with A."
        )
    return signer, account


def _is_account_seed(seed: str) -> bool:
    if not re.fullmatch(r"SA[A-Z2-7]{56}", seed):
        return False
    # The library does not test the checksum, and a mistyped seed would pass as another key.
    return bool(nkeys.encode_seed(nkeys.decode_seed(seed.encode())[1], jwt.ACCOUNT).decode() == seed)


def _named_file(vignoble: Vignoble, variable: str) -> str:
    if not (name := vignoble.env.get(variable, "").strip()):
        return ""
    try:
        text = (vignoble.root / Path(name).expanduser()).read_bytes().decode("ascii", "ignore")
    except OSError as error:
        # The value is not shown, in case it is the secret and not its file's name.
        raise ConfigError(f"{variable} must name a file that Pinard can read: {error.strerror}.") from None
    if not text.strip():
        raise ConfigError(f"{variable} names an empty file.")
    return text


async def turn_away(vignoble: Vignoble, keys: set[str]) -> None:
    """Have our own server refuse exactly these keys, now and after a restart. It disconnects them first."""
    server = OwnServer(vignoble)
    server.save_revoked(keys)
    settings = server.settings()
    assert settings, "the daemon is connected to that server"
    system, user = jwt.Key(settings.system), jwt.Key(jwt.new_seed(jwt.USER))
    token = jwt.user_jwt(system, system.public, user.public, "revocation", {})
    subject = f"$SYS.REQ.ACCOUNT.{jwt.Key(settings.account).public}.CLAIMS.UPDATE"
    async with Bus.connect(
        Access(url=settings.url, jwt=token, seed=user.seed), vignoble.name, "revoke"
    ) as bus:
        reply = await bus.connection.request(
            subject, account_claims(settings, keys).encode(), _REVOKE_SECONDS
        )
    if (answer := json.loads(reply.data)).get("data", {}).get("message") != "jwt updated":
        raise Unavailable(
            f"The bus did not take the revoked keys: {answer.get('error') or answer.get('data')}."
        )
