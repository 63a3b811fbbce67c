"""NATS keys, and the signed claims (JWTs, version 2) by which a server learns who may do what."""

import base64
import hashlib
import json
import secrets
import time
from collections.abc import Collection
from datetime import datetime
from typing import Any

import nkeys

OPERATOR: int = nkeys.PREFIX_BYTE_OPERATOR
ACCOUNT: int = nkeys.PREFIX_BYTE_ACCOUNT
USER: int = nkeys.PREFIX_BYTE_USER

_UNLIMITED = -1
# A revocation covers what was issued before its time, so a late one depends on no clock.
_FOR_EVER = 2**33
# A limit that is left out is zero.
_CONNECTION_LIMITS = dict.fromkeys(("subs", "data", "payload"), _UNLIMITED)
_STORAGE_LIMITS = dict.fromkeys(("mem_storage", "disk_storage", "streams", "consumer"), _UNLIMITED)


class Key:
    def __init__(self, seed: str) -> None:
        self.seed = seed
        self._pair = nkeys.from_seed(bytearray(seed.encode()))
        self.public: str = self._pair.public_key.decode()

    def sign(self, data: bytes) -> bytes:
        signature: bytes = self._pair.sign(data)
        return signature


def new_seed(kind: int) -> str:
    seed: str = nkeys.encode_seed(secrets.token_bytes(32), kind).decode()
    return seed


def operator_jwt(operator: Key, system: Key) -> str:
    return _signed(operator, operator.public, "pinard", {"type": "operator", "system_account": system.public})


def account_jwt(
    operator: Key, account: Key, name: str, *, jetstream: bool, revoked: Collection[str] = ()
) -> str:
    limits = _CONNECTION_LIMITS | {"conn": _UNLIMITED} | (_STORAGE_LIMITS if jetstream else {})
    revocations = dict.fromkeys(sorted(revoked), _FOR_EVER)
    claims = {"type": "account", "limits": limits, "revocations": revocations}
    return _signed(operator, account.public, name, claims)


def user_jwt(
    signer: Key,
    account: str,
    user: str,
    name: str,
    permissions: dict[str, Any],
    expires: datetime | None = None,
) -> str:
    """The signer is the account's own key, or one of its signing keys. `user` is a public key."""
    issuer = {} if account == signer.public else {"issuer_account": account}
    return _signed(signer, user, name, {"type": "user"} | _CONNECTION_LIMITS | issuer | permissions, expires)


def _signed(
    issuer: Key, subject: str, name: str, nats: dict[str, Any], expires: datetime | None = None
) -> str:
    claims = {
        "iat": int(time.time()),
        "iss": issuer.public,
        "sub": subject,
        "name": name,
        "nats": nats | {"version": 2},
    }
    if expires:
        claims["exp"] = int(expires.timestamp())
    claims["jti"] = hashlib.sha256(_json(claims)).hexdigest()[:32]
    body = _base64(_json({"typ": "JWT", "alg": "ed25519-nkey"})) + b"." + _base64(_json(claims))
    return (body + b"." + _base64(issuer.sign(body))).decode()


def _json(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


def _base64(data: bytes) -> bytes:
    return base64.urlsafe_b64encode(data).rstrip(b"=")
