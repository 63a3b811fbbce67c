"""Which variables each process gets. Every list allows; what none names is left out."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from pinard_core.config.schema import Shared
from pinard_core.model.text import secrets_in
from pinard_core.plugins.agent import AgentProfile

_BASICS = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "TMPDIR", "TZ", "LANG", "LANGUAGE", "LC_*")
CERTIFICATES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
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
_COMMON = (*_BASICS, *CERTIFICATES, *_PROXIES, *_GIT_SETTINGS)
_PINARDS_SECRETS = ("SLACK_*_TOKEN", "DISCORD_TOKEN", "LINEAR_API_KEY", "PINARD_*_TOKEN", "PINARD_NATS_*")


def agent_environment(env: Mapping[str, str], profile: AgentProfile, vigne: Shared) -> dict[str, str]:
    """Also that of tests and `post_create`, which run what the agent wrote."""
    return _allowed(env, (*_COMMON, *profile.pass_env, *vigne.pass_env)) | profile.env


def git_environment(env: Mapping[str, str]) -> dict[str, str]:
    return _allowed(env, (*_COMMON, "SSH_AUTH_SOCK", "GIT_SSH", "GIT_SSH_COMMAND"))


def git_secrets(forge_env: Mapping[str, str]) -> list[str]:
    headers = (value for value in forge_env.values() if value.lower().startswith("authorization:"))
    return [*secrets_in(forge_env), *(header.split()[-1] for header in headers)]


def worker_environment(env: Mapping[str, str]) -> dict[str, str]:
    """tmux sees these, so proxies are left out: their URLs can hold passwords."""
    return _allowed(env, (*_BASICS, *CERTIFICATES, "PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE"))


def _allowed(env: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if _matches(name, patterns) and not _matches(name, _PINARDS_SECRETS)
    }


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
