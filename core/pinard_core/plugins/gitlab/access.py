"""Where GitLab is, and what Pinard needs to be let in: the token, and whose certificates to trust."""

import ssl
from base64 import b64encode
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from requests.utils import DEFAULT_CA_BUNDLE_PATH

from pinard_core.files import write_through
from pinard_core.model.errors import ConfigError
from pinard_core.plugins.scm import ScmContext

_PORTS = {"http": 80, "https": 443}


def base_url(host: str) -> str:
    host = host.strip().rstrip("/").removesuffix("/api/v4") or "gitlab.com"
    return host if "://" in host else f"https://{host}"


def project_path(repo: str, base: str) -> str:
    """People paste the project's address, or the one that they clone."""
    return repo.strip().removeprefix(f"{base}/").strip("/").removesuffix(".git")


def same_server(url: str, base: str) -> bool:
    """The scheme counts, so that a token meant for https never travels in the clear."""
    try:
        one, other = ((u.scheme, u.hostname, u.port or _PORTS[u.scheme]) for u in map(urlsplit, (url, base)))
    except (KeyError, ValueError):
        return False
    return one == other


class Access:
    def __init__(self, context: ScmContext) -> None:
        self._context = context
        self.url = base_url(context.config.gitlab_host)
        self.repo = project_path(context.config.vigne(context.vigne).repo, self.url)
        self.token = context.env.get("PINARD_GITLAB_TOKEN", "").strip()
        self._private_ca = context.env.get("PINARD_GITLAB_CA", "").strip()

    @cached_property
    def authorities(self) -> str:
        """One PEM file with all that is trusted, since neither git nor requests takes two."""
        system = (
            self._context.env.get("REQUESTS_CA_BUNDLE")
            or ssl.get_default_verify_paths().cafile
            or DEFAULT_CA_BUNDLE_PATH
        )
        if not self._private_ca:
            return system
        private = Path(self._private_ca).expanduser()
        try:
            ssl.create_default_context(cafile=private)
        except OSError:
            raise ConfigError(
                f"PINARD_GITLAB_CA names {private}, which is not a readable file of PEM certificates. "
                "Correct it and restart Pinard."
            ) from None
        bundle = self._context.folder / "authorities.pem"
        write_through(bundle, Path(system).read_bytes() + b"\n" + private.read_bytes())
        return str(bundle)

    def git_env(self, url: str) -> dict[str, str]:
        if not same_server(url, self.url):
            return {}
        env = {"GIT_SSL_CAINFO": self.authorities} if self._private_ca else {}
        if not self.token:
            return env
        login = b64encode(f"oauth2:{self.token}".encode()).decode()
        # A header, because git would hand a password to the user's credential helper to keep.
        return env | {
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"http.{self.url}/.extraHeader",
            "GIT_CONFIG_VALUE_0": f"Authorization: Basic {login}",
        }
