"""Signing in as a GitHub App: its key signs a request for an installation token, which lasts an hour."""

import asyncio
import re
import time
from base64 import b64decode
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import TypeVar
from urllib.parse import quote

import jwt
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_der_private_key

from pinard_core.model.errors import ConfigError, Unavailable
from pinard_core.plugins.forges.common.access import Access
from pinard_core.plugins.forges.common.answer import Answer
from pinard_core.plugins.forges.common.client import Client
from pinard_core.plugins.forges.common.failures import Rejected
from pinard_core.plugins.forges.github.access import APP_ID, APP_KEY, HEADERS

A = TypeVar("A", bound=Answer)

PERMISSIONS = {
    **dict.fromkeys(("contents", "pull_requests", "issues", "workflows", "actions"), "write"),
    **dict.fromkeys(("checks", "statuses", "metadata"), "read"),
}
# Without these, Pinard only cannot change workflows, or run them again.
_NEEDED = {**{name: level for name, level in PERMISSIONS.items() if name != "workflows"}, "actions": "read"}
# A token is replaced with this much of its life left, so that no checkout or push outlives it.
_MARGIN_SECONDS = 30 * 60
_LEAST_SECONDS = 5 * 60
_PEM = re.compile(r"-----BEGIN (?:RSA )?PRIVATE KEY-----(.*?)-----END", re.DOTALL)


class _Itself(Answer):
    slug: str
    html_url: str


class _Installation(Answer):
    id: int
    app_slug: str
    html_url: str = ""
    permissions: dict[str, str] = {}


class _Token(Answer):
    token: str
    expires_at: datetime


@cache
def private_key(text: str) -> RSAPrivateKey:
    """Read a key however its line breaks were saved: as they were, as `\\n`, or as spaces."""
    try:
        found = _PEM.search(text.replace("\\r", "").replace("\\n", ""))
        key = found and load_der_private_key(b64decode(found[1]), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ConfigError(
            f"{APP_KEY} must hold the whole text of the App's .pem file, in quotes, and not its path. "
            "Run `pinard setup github`, which stores it, and restart Pinard."
        )
    return key


class App(Client):
    """Keeps a live token in `access`, where the API's calls and git's both find it."""

    def __init__(self, access: Access, root: str, env: Mapping[str, str]) -> None:
        super().__init__(access, root, HEADERS)
        self._id, self._key = env.get(APP_ID, "").strip(), env.get(APP_KEY, "")
        self._installation: _Installation | None = None
        self._renewing = asyncio.Lock()
        # By the wall clock, which runs on while a laptop sleeps.
        self._expires_at = 0.0
        # How far the server's clock is ahead of it.
        self._skew = 0.0
        access.token = ""

    async def slug(self) -> str:
        """The App's name in addresses, and with `[bot]` after it, as an author."""
        return (self._installation or await self._find()).app_slug

    async def require_permissions(self) -> None:
        installation = await self._find()
        has = installation.permissions
        if lacks := [
            f"{name} ({level})" for name, level in _NEEDED.items() if has.get(name) not in (level, "write")
        ]:
            raise ConfigError(
                f"The GitHub App {installation.app_slug} lacks these permissions: {', '.join(lacks)}. "
                f"Add them in the App's settings, and accept them at {installation.html_url}."
            )

    async def renew(self, refused: str | None = None) -> None:
        """Get a new token if this one is old, or is the one that GitHub has just `refused`."""
        async with self._renewing:
            left = self._expires_at - time.time() if self.access.token != refused else 0
            if left > _MARGIN_SECONDS:
                return
            try:
                # Found anew each time: an App that is installed again gets another id.
                path = f"/app/installations/{(await self._find()).id}/access_tokens"
                made = await self._call(_Token, "POST", path)
            except Unavailable:
                # git may work while the API is down, or asks Pinard to wait.
                if left > _LEAST_SECONDS:
                    return
                raise
            self.access.token = made.token
            self._expires_at = time.time() + (made.expires_at - self.clock).total_seconds()

    async def sign_in(self) -> Mapping[str, str]:
        if not re.fullmatch(r"[\w.]+", self._id, re.ASCII):
            raise ConfigError(f"Set {APP_ID} to the App ID on the App's settings page, and restart Pinard.")
        key, now = await asyncio.to_thread(private_key, self._key), int(time.time() + self._skew)
        # GitHub refuses a date in its future, and a life of over ten minutes.
        claims = {"iss": self._id, "iat": now - 60, "exp": now + 300}
        return {"Authorization": f"Bearer {jwt.encode(claims, key, 'RS256')}"}

    async def _find(self) -> _Installation:
        repo = self.access.repo
        try:
            self._installation = await self._call(_Installation, "GET", f"/repos/{quote(repo)}/installation")
        except Rejected as error:
            if error.status != 404:
                raise
            app = await self._call(_Itself, "GET", "/app")
            raise ConfigError(
                f"The GitHub App {app.slug} is not installed on {repo}. Install it at "
                f"{app.html_url}/installations/new, or correct `repo` in vignes.yaml."
            ) from None
        return self._installation

    async def _call(self, kind: type[A], verb: str, path: str, *, again: bool = True) -> A:
        try:
            return self.parse(kind, await self.request(verb, path))
        except Rejected as error:
            if error.status != 401 and (error.status, path) != (404, "/app"):
                raise
        if again:
            # The refusal has told the server's time, which this machine's may be far from.
            self._skew = self.clock.timestamp() - time.time()
            return await self._call(kind, verb, path, again=False)
        raise ConfigError(
            f"GitHub at {self.access.url} refuses Pinard's App: {APP_ID} is wrong, or {APP_KEY} is another "
            "App's or was deleted. Run `pinard setup github`, and restart Pinard."
        )
