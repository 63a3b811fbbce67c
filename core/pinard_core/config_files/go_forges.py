"""The Go tool's `pressoir` blocks, which choose each project's forge and its server."""

from pinard_core.config.document import Document, Key
from pinard_core.config_files.origin import same_host

_PROVIDERS = ("github", "gitlab")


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
