"""Which variables each process gets. Every list allows; what none names is left out."""

import os
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from pinard_core.config import agent_mark
from pinard_core.config.agent_profile import AgentProfile
from pinard_core.config.sandbox import hosts_in_urls, without_credentials
from pinard_core.config.schema import Shared, Vigne
from pinard_core.model.chats import chats
from pinard_core.model.forge import Author
from pinard_core.model.text import secrets_in
from pinard_core.sandbox import toolchains

_BASICS = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*")
CERTIFICATES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
)
_PROXIES = tuple(
    spell(f"{scheme}_proxy") for scheme in ("http", "https", "all", "no") for spell in (str.lower, str.upper)
)
_GIT_SETTINGS = (
    "GIT_AUTHOR_NAME",
    "GIT_AUTHOR_EMAIL",
    "GIT_COMMITTER_NAME",
    "GIT_COMMITTER_EMAIL",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "XDG_CONFIG_HOME",
)
_VERSIONS = (*toolchains.VARIABLES, "PYENV_VERSION", "RUSTUP_TOOLCHAIN", "GOTOOLCHAIN")
_COMMON = (*_BASICS, *CERTIFICATES, *_PROXIES, *_GIT_SETTINGS, *_VERSIONS, agent_mark.VARIABLE)
# Where packages come from. They are passed with no password, unless `pass_env` names them.
_MIRRORS = (
    *(
        "PIP_*INDEX_URL",
        "PIP_FIND_LINKS",
        "PIP_TRUSTED_HOST",
        "UV_*INDEX_URL",
        "UV_INDEX",
        "UV_DEFAULT_INDEX",
    ),
    *("npm_config_registry", "NPM_CONFIG_REGISTRY", "COREPACK_NPM_REGISTRY", "YARN_NPM_REGISTRY_SERVER"),
    *("GOPROXY", "GOSUMDB", "GONOSUMDB", "GOPRIVATE"),
)
# An agent has no key, so Pinard signs its commits. Some agents would drop a `GIT_CONFIG_KEY_0` for its name.
_UNSIGNED = {"GIT_CONFIG_PARAMETERS": "'commit.gpgsign=false' 'tag.gpgsign=false'"}
_PINARDS_SECRETS = (
    *(name for chat in chats().values() for name in (*chat.tokens, *chat.other_secrets)),
    *("LINEAR_API_KEY", "PINARD_*_TOKEN", "PINARD_GITHUB_APP_KEY", "PINARD_NATS_*"),
)


def agent_environment(env: Mapping[str, str], profile: AgentProfile, vigne: Shared) -> dict[str, str]:
    """The variables of an agent, and of tests and `post_create`, which run what it wrote."""
    if isinstance(vigne, Vigne):
        env = without_checkout(env, vigne.path)
    sources = {name: without_credentials(value) for name, value in _allowed(env, _MIRRORS).items()}
    return sources | _UNSIGNED | _allowed(env, (*_COMMON, *profile.pass_env, *vigne.pass_env)) | profile.env


def as_author(env: Mapping[str, str], author: Author | None) -> dict[str, str]:
    """The variables with which git makes that person the author. The committer, who signs, stays."""
    if not author:
        return dict(env)
    return {**env, "GIT_AUTHOR_NAME": author.name, "GIT_AUTHOR_EMAIL": author.email}


def mirrors(env: Mapping[str, str], repository: Path) -> list[str]:
    """The hosts from which the user's settings say that packages come, as entries for `network`."""
    files = (Path("/etc/pip.conf"), *(repository / name for name in (".npmrc", ".yarnrc", ".yarnrc.yml")))
    texts = [file.read_text(errors="replace") for file in files if file.is_file()]
    texts += toolchains.settings(Path(env.get("HOME", "/"))).values()
    return hosts_in_urls("\n".join([*texts, *_allowed(env, _MIRRORS).values()]))


def without_checkout(env: Mapping[str, str], repository: Path) -> dict[str, str]:
    """Take the user's checkout off the PATH, where an active `.venv` would have it tested."""
    folders = env.get("PATH", os.defpath).split(os.pathsep)
    kept = (folder for folder in folders if not Path(folder).is_relative_to(repository))
    return {**env, "PATH": os.pathsep.join(kept)}


def holds_servers_secrets(env: Mapping[str, str]) -> bool:
    return any(_matches(name, _PINARDS_SECRETS) for name in env if not name.endswith("_SERVER"))


def git_environment(env: Mapping[str, str]) -> dict[str, str]:
    return _allowed(env, (*_COMMON, "SSH_AUTH_SOCK", "GNUPGHOME", "GIT_SSH", "GIT_SSH_COMMAND"))


def git_secrets(forge_env: Mapping[str, str]) -> list[str]:
    headers = (value for value in forge_env.values() if value.lower().startswith("authorization:"))
    return [*secrets_in(forge_env), *(header.split()[-1] for header in headers)]


def worker_environment(env: Mapping[str, str]) -> dict[str, str]:
    """A worker's variables. tmux sees them, so proxies are left out: their URLs can hold passwords."""
    return _allowed(env, (*_BASICS, *CERTIFICATES, "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"))


def _allowed(env: Mapping[str, str], patterns: tuple[str, ...]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if _matches(name, patterns) and not _matches(name, _PINARDS_SECRETS)
    }


@lru_cache(4096)
def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
