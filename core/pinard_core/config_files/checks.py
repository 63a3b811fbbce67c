"""What the schema alone cannot see in vignes.yaml. It reads the document, so one mistake hides no other."""

import re
from pathlib import Path, PurePosixPath

from pinard_core.config.document import GO_KEY_UNUSED, Document, Key
from pinard_core.config.schema import PLATFORMS
from pinard_core.config.validation import check_spelling
from pinard_core.config_files.plugin_checks import check_plugins
from pinard_core.config_files.repository import same_host
from pinard_core.model.chats import chats
from pinard_core.model.names import MODEL, check_name, unknown
from pinard_core.model.text import clip

_PROVIDERS = ("github", "gitlab")

_GO_KEYS = (
    *("gitlab_group", "models"),
    "vignes.*.process",
    *(f"vignes.*.{key}" for key in ("tests.strategy", "sif", "binds", "no_worktree")),
)
_GO_RUNTIMES = ("local", "singularity")
_PERMISSION_LISTS = ("allow", "deny", "vignes.*.allow", "vignes.*.deny")

_SPELLINGS = (
    (
        ("people.*.gitlab", "people.*.github", "people.*.gitea"),
        r"[\w.\[\]-]+",
        "a user name. Write it with no @",
    ),
    (
        ("people.*.linear",),
        r"[^@\s]+@[^@\s]+",
        "an e-mail address. Give that of their Linear account: anyone can change a name",
    ),
    (
        ("pass_env", "vignes.*.pass_env", "agents.*.pass_env"),
        r"[\w*?]+",
        "a variable's name. List only names, such as [NPM_TOKEN, AWS_*]",
    ),
    (
        # Each of these would silently match nothing, which in `deny` is dangerous.
        _PERMISSION_LISTS,
        r"(?s)(?![A-Z]\w+\(|(Read|Edit|Fetch|Tool):|(read|edit): *~).*",
        "a pattern such as `npm run *`, `read:PATH` (with no ~), `edit:PATH`, `fetch:URL` or `tool:NAME`",
    ),
    (("model", "vignes.*.model", "agents.*.model"), MODEL, "a model's name. Write it as the agent lists it"),
    (("vignes.*.default_branch",), r"(?!-|.*\.\.)[^\s~^:?*\[\\“”‘’]+", "a branch's name"),
)


def carry_over(document: Document) -> None:
    """Turn them into `scm` and the forge's host, and remove what was used. As in the Go tool, a block
    counts only if it names a provider, and a project's replaces the whole of the top one."""
    providers = {key[:-1]: name for key, name in document.texts(*_each("provider")) if key[-1] == "provider"}
    hosts = {key[:-1]: host.strip() for key, host in document.texts(*_each("host")) if key[-1] == "host"}
    for block, provider in providers.items():
        if provider.lower() not in _PROVIDERS:
            document.refuse((*block, "provider"), "Expected github or gitlab.")
        elif host := hosts.get(block):
            _set_host(document, (*block, "host"), f"{provider.lower()}_host", host)
        document.remove((*block, "provider"))
    for key, vigne in document.find("vignes.*"):
        block = (*key, "pressoir") if (*key, "pressoir") in providers else ("pressoir",)
        if isinstance(vigne, dict) and vigne.get("repo") and providers.get(block, "").lower() == "github":
            vigne.setdefault("scm", "github")
            if not hosts.get(block) and (host := document.data.get("github_host")):
                document.warn(block, f"This names no host, and a vignoble has one GitHub, so {host} is used.")


def _each(name: str) -> tuple[str, str]:
    return f"pressoir.{name}", f"vignes.*.pressoir.{name}"


def _set_host(document: Document, key: Key, setting: str, host: str) -> None:
    known = document.data[setting] = document.data.get(setting) or host
    if host.startswith(("“", "‘")):
        document.refuse(key, 'This is in curly quotes. Use straight ones: ".')
    elif isinstance(known, str) and not same_host(known, host):
        document.refuse(
            key,
            f"A vignoble has one {setting}, and this file also names {known}. "
            "Give the projects of each server a vignoble of their own.",
        )
    document.remove(key)


def check(document: Document, root: Path) -> None:
    _set_aside_go_keys(document)
    for key, _ in document.find("approvals.together", "vignes.*.approvals.together"):
        cause = "This has no effect: each merge request has its own card, and `merges` lists all."
        document.set_aside(key, cause)
    _check_names(document)
    _check_spellings(document)
    check_plugins(document, root)
    _check_symlinks(document)
    _check_accounts(document)
    _check_channels(document)


def _set_aside_go_keys(document: Document) -> None:
    carry_over(document)
    for key, block in document.find("pressoir", "vignes.*.pressoir"):
        for unused in [(*key, name) for name in block] if isinstance(block, dict) else [key]:
            document.warn(unused, GO_KEY_UNUSED)
        document.remove(key)
    for key, _ in document.find(*_GO_KEYS):
        document.set_aside(key)
    for key, _ in document.find("auto_review", "vignes.*.auto_review"):
        document.set_aside(key, f"{GO_KEY_UNUSED} For a second agent's review, write `review: true`.")
    for key, model in document.find("vignes.*.model"):
        if isinstance(model, dict):
            document.set_aside(key, f"{GO_KEY_UNUSED} To choose a model, write `model: NAME`.")
    for key, runtime in document.find("vignes.*.runtime"):
        if runtime in _GO_RUNTIMES:
            document.set_aside(
                key, f"The Go tool's '{runtime}' has no effect here: agents run in no container."
            )


def _check_names(document: Document) -> None:
    named = {"vignes": "vigne", "people": "person", "agents": "custom agent", "notifiers": "notifier"}
    named |= {"plugins": "plugin"}
    for section, what in named.items():
        for key, _ in document.find(f"{section}.*"):
            with document.checking(key):
                check_name(what, str(key[-1]))


def _check_spellings(document: Document) -> None:
    for name, chat in chats().items():
        check_spelling(document, (f"people.*.{name}", f"chat.{name}.channel"), chat.ids.any, chat.ids.advice)
    for row in _SPELLINGS:
        check_spelling(document, *row)
    # A word processor's quotes are ordinary characters to YAML and to the shell.
    commands = ("vignes.*.tests", "vignes.*.tests.command", "vignes.*.post_create", "agents.*.command")
    for key, text in document.texts(*commands, *_PERMISSION_LISTS, "vignes.*.path", "vignes.*.repo"):
        if text.startswith(("“", "‘")):
            document.refuse(key, 'This is in curly quotes. Use straight ones: ".')


def _check_symlinks(document: Document) -> None:
    for key, text in document.texts("vignes.*.symlinks"):
        parts = PurePosixPath(text).parts
        if not parts or text.startswith(("/", "~")) or ".." in parts:
            document.refuse(
                key, f"'{clip(text, 60)}' is not inside the workspace. Give a path within the repository."
            )
        elif ".git" in map(str.lower, parts):
            document.refuse(key, "A workspace has a .git of its own, which cannot be linked.")


def _check_channels(document: Document) -> None:
    """Check the channels and the projects under `bind` and `watch`."""
    vignes = [str(key[-1]) for key, _ in document.find("vignes.*")]
    watched = ((key, str(key[-1])) for key, _ in document.find("chat.*.watch.*.*"))
    for key, vigne in (*document.texts("chat.*.bind.*"), *watched):
        if vigne not in vignes:
            document.refuse(key, str(unknown("vigne", vigne, vignes)))
        if (chat := chats().get(str(key[1]))) and not re.fullmatch(chat.ids.any, channel := str(key[3])):
            document.refuse(key, f"'{clip(channel, 60)}' is not {chat.ids.advice}.")


def _check_accounts(document: Document) -> None:
    for platform in PLATFORMS:
        owners: dict[str, str | int] = {}
        for key, account in document.texts(f"people.*.{platform}"):
            if (owner := owners.setdefault(account.lower(), key[1])) != key[1]:
                document.refuse(key, f"{owner} has this account too. An account belongs to one person.")
