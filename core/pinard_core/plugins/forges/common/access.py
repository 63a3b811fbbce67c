"""Where a service is, and what Pinard needs to be let in: the token, and whose certificates to trust."""

import re
import ssl
from base64 import b64encode
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, urlsplit

import certifi

from pinard_core.git.runner import Git
from pinard_core.model.errors import ConfigError
from pinard_core.plugins.forges.common.failures import Service
from pinard_core.plugins.protocols.scm import ScmContext
from pinard_core.sandbox.environment import git_environment
from pinard_core.system.files import write_through

_PORTS = {"http": 80, "https": 443}


def base_url(host: str, default: str, api_path: str) -> str:
    """Give the server's address. People give a name, an address, or the API's address."""
    host = host.strip().rstrip("/").removesuffix(api_path) or default
    return host if "://" in host else f"https://{host}"


def project_path(repo: str, base: str) -> str:
    """Give the project's path. People paste its address, or the one that they clone."""
    return repo.strip().removeprefix(f"{base}/").strip("/").removesuffix(".git")


def segment(name: str) -> str:
    return quote(name, safe="")


def same_server(url: str, base: str) -> bool:
    """Compare scheme, host and port, so that a token meant for https never travels in the clear."""
    try:
        one, other = ((u.scheme, u.hostname, u.port or _PORTS[u.scheme]) for u in map(urlsplit, (url, base)))
    except (KeyError, ValueError):
        return False
    return one == other


class Access:
    def __init__(self, context: ScmContext, service: Service, git_user: str = "oauth2") -> None:
        self._context = context
        self._git_user = git_user
        self._private_ca = context.env.get(service.ca_variable, "").strip()
        self.service = service
        self.url = service.url
        self.vigne = context.config.vigne(context.vigne)
        self.repo = project_path(self.vigne.repo, self.url)
        self.token = context.env.get(service.token_variable, "").strip()

    def require_token(self) -> None:
        if not self.token:
            raise self.service.no_token()
        if not (self.token.isascii() and self.token.isprintable()):
            raise self.service.malformed_token()

    @cached_property
    def authorities(self) -> str:
        """One PEM file with all that is trusted, since neither git nor requests takes two."""
        system = (
            self._context.env.get("REQUESTS_CA_BUNDLE")
            or ssl.get_default_verify_paths().cafile
            or certifi.where()
        )
        if not self._private_ca:
            return system
        private = Path(self._private_ca).expanduser()
        try:
            ssl.create_default_context(cafile=private)
        except OSError:
            raise ConfigError(
                f"{self.service.ca_variable} names {private}, which is not a readable file of PEM "
                "certificates. Correct it and restart Pinard."
            ) from None
        bundle = self._context.folder / "authorities.pem"
        write_through(bundle, Path(system).read_bytes() + b"\n" + private.read_bytes())
        return str(bundle)

    async def push_url(self) -> str:
        git = Git(self.vigne.path, git_environment(self._context.env))
        origin = await git.answer("config", "--get", "remote.origin.url")
        # The URL is recorded, shown and put in an argv, so a password in it must go.
        return re.sub(r"^(https?://)[^/]*@", r"\1", origin or f"{self.url}/{self.repo}.git")

    def git_env(self, url: str) -> dict[str, str]:
        if not same_server(url, self.url):
            return {}
        env = {"GIT_SSL_CAINFO": self.authorities} if self._private_ca else {}
        if not self.token:
            return env
        login = b64encode(f"{self._git_user}:{self.token}".encode()).decode()
        # A header, because git would hand a password to the user's credential helper to keep.
        return env | {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
        }
