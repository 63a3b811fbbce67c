"""The Go tool's credentials.yaml, and what it comes to in our own variables and settings."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from pinard_core.config.document import Document
from pinard_core.config.schema import Config, PersonSettings
from pinard_core.config.section import Section
from pinard_core.config.validation import check_spelling, validated
from pinard_core.model.names import slug
from pinard_core.model.roles import Role

_UNUSED = (
    *("engram", "webterm", "gitlab.reviewer", "gitlab.owner_token_env"),
    *("github.user", "github.git_name", "github.git_email"),
)
_NAMING_SECRETS = (
    *("gitlab.token_env", "gitlab.owner_token_env", "nats.password_env", "github.token_env"),
    *("engram.cloud_token_env", "webterm.link_secret_env", "webterm.grant_secret_env"),
    "webterm.auth.cookie_secret_env",
)
_HOLDING_SECRETS = (
    *("engram.cloud_token", "webterm.link_secret", "webterm.grant_secret"),
    "webterm.auth.cookie_secret",
)
_OUR_TOKENS = ("PINARD_GITLAB_TOKEN", "PINARD_GITHUB_TOKEN")


class _GitLab(Section):
    host: str = ""
    user: str = "pinard"
    token_env: str = ""
    ssh_key: str = ""
    git_name: str = ""
    git_email: str = ""


class _GitHub(Section):
    host: str = ""
    token_env: str = ""


class _Nats(Section):
    url: str = ""
    user: str = ""
    password_env: str = ""
    credentials: str = ""


class _File(Section):
    gitlab: _GitLab = _GitLab()
    github: _GitHub = _GitHub()
    nats: _Nats = _Nats()
    owner: str = ""


class Credentials(_File):
    secret_names: frozenset[str]
    secrets: tuple[str, ...]
    warnings: tuple[str, ...]


def read(path: Path) -> Credentials:
    document = Document(path)
    names = frozenset(name for _, name in document.texts(*_NAMING_SECRETS))
    secrets = tuple(secret for _, secret in document.texts(*_HOLDING_SECRETS))
    for key, _ in document.find(*_UNUSED):
        document.set_aside(key)
    for key, name in document.texts(*_NAMING_SECRETS):
        if not (name.isascii() and name.isidentifier()):
            # The value is not shown, in case it is the secret itself.
            document.refuse(key, "This must be a variable's name, such as GITLAB_TOKEN, with no $.")
    check_spelling(document, ("owner", "gitlab.user"), r"[\w.-]+", "a user name. Write it with no @")
    texts = ("gitlab.host", "gitlab.git_name", "gitlab.git_email", "gitlab.ssh_key", "nats.user")
    check_spelling(
        document, (*texts, "github.host", "nats.credentials"), r"(?s)[^“‘].*", 'in straight quotes: "'
    )
    file = validated(document, _File)
    owner = file.owner or file.nats.user
    if owner.lower() == file.gitlab.user.lower():
        document.warn(("owner",), f"{owner} is the bot, whose own issues are not trusted. Name a person.")
        owner = ""
    elif owner and not file.owner:
        document.warn(("nats", "user"), f"There is no `owner`, so GitLab's user {owner} is trusted.")
    said = dict(file.but(owner=owner))
    return Credentials(**said, secret_names=names, secrets=secrets, warnings=document.warnings)


def with_variables(env: Mapping[str, str], credentials: Credentials) -> dict[str, str]:
    """Move each secret that the file names to a name of ours, which is redacted and passed to no agent."""
    gitlab, nats = credentials.gitlab, credentials.nats
    password = quote(env.get(nats.password_env, ""), safe="")
    identity = {"NAME": gitlab.git_name, "EMAIL": gitlab.git_email}
    ours = {f"GIT_{who}_{what}": text for who in ("AUTHOR", "COMMITTER") for what, text in identity.items()}
    ours["PINARD_GITLAB_TOKEN"] = env.get(gitlab.token_env, "")
    ours["PINARD_GITHUB_TOKEN"] = env.get(credentials.github.token_env, "")
    if gitlab.ssh_key and "GIT_SSH" not in env:
        ours["GIT_SSH_COMMAND"] = shlex.join(["ssh", "-i", gitlab.ssh_key, "-o", "IdentitiesOnly=yes"])
    # Another server must not be shown this one's credentials.
    if nats.url and "PINARD_NATS_URL" not in env:
        login = f"{quote(nats.user, safe='')}:{password}@" if nats.user and password else ""
        ours["PINARD_NATS_URL"] = ",".join(_with_login(url.strip(), login) for url in nats.url.split(","))
        ours["PINARD_NATS_CREDS"] = nats.credentials
    hidden = credentials.secret_names.difference(_OUR_TOKENS)
    secrets = [*(env.get(name, "") for name in sorted(hidden)), *credentials.secrets, password]
    ours |= {f"PINARD_GO_{number}_TOKEN": secret for number, secret in enumerate(secrets)}
    kept = {name: value for name, value in env.items() if name not in hidden}
    return {name: value for name, value in ours.items() if value} | kept


def with_settings(config: Config, credentials: Credentials) -> Config:
    people, owner = config.people, credentials.owner
    if owner and all(person.gitlab.lower() != owner.lower() for person in people.values()):
        name = slug(owner) if slug(owner) not in people else slug(f"gitlab-{owner}")
        people = {name: PersonSettings(role=Role.OPERATOR, gitlab=owner)} | people
    return config.but(
        gitlab_host=config.gitlab_host or credentials.gitlab.host,
        github_host=config.github_host or credentials.github.host,
        people=people,
    )


def _with_login(url: str, login: str) -> str:
    scheme, _, rest = url.rpartition("://")
    return url if "@" in rest else f"{scheme or 'nats'}://{login}{rest}"
