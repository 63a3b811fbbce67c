"""`sandbox` and `network` in vignes.yaml, and which hosts those let a confined program reach."""

import contextlib
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from ipaddress import IPv6Address, ip_address
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, BeforeValidator, PlainValidator, TypeAdapter

from pinard_core.model.names import digest
from pinard_core.model.sessions import Confinement

OPEN = "open"

_REFUSED, _TO_ALLOW = "The sandbox refused ", ". To allow a host, add it to `network`."
# A sandbox has no right to listen on a lower one.
_LOWEST_PORT = 1024
_ENTRY = re.compile(r"(\[[0-9a-f:.]+\]|[\w*][\w.*-]{0,252}?)\.?(?::(\d{1,5}))?", re.ASCII)
# Stands for a token in a mirror's URL, so that the failure of an install names its cause.
_WITHHELD = "token-withheld-by-pinard"
_USUAL_PORTS = {"http": 80, "https": 443}
_URL = r"""(https?)://(?:[^\s/@"']*@)?([\w.:\[\]-]+)"""
# As `ANTHROPIC_BASE_URL=…`, `base_url = "…"`, `"baseURL": "…"` or `--openai-api-base …`.
_BASE_URL = rf"""(?:base[_-]?url|api[_-]?base|endpoint)["']?[\s:=]{{1,9}}["']?{_URL}"""


class Target(NamedTuple):
    # In lower case, and an IPv6 address with no brackets.
    host: str
    # In an entry, 0 is any.
    port: int

    @classmethod
    def read(cls, text: str, port: int = 0) -> "Target":
        """From `HOST` or `HOST:PORT`. Raises ValueError for anything else."""
        if not (found := _ENTRY.fullmatch(text.lower())) or not 0 < int(found[2] or 1) < 2**16:
            raise ValueError("Write a host, such as example.com, *.example.com or localhost:5432, or `open`")
        return cls(found[1].strip("[]"), int(found[2] or port))

    @property
    def authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    def __str__(self) -> str:
        """As people name it, with no port if that is the web's."""
        usual = self.port in _USUAL_PORTS.values() and not is_local(self.host)
        return self._replace(port=0).authority if usual else self.authority


def entry(typed: str) -> str:
    """One entry of `network`, in its usual spelling. A pasted URL stands for its host."""
    scheme, _, rest = typed.strip().rpartition("://")
    target = Target.read(rest.partition("/")[0], _USUAL_PORTS.get(scheme, 0))
    if "*" in target.host and not re.fullmatch(r"\*\.[^*]+", target.host):
        raise ValueError("A * may only stand first, as in *.example.com. For every host, write `open`")
    if is_loopback(target.host) and target.port < _LOWEST_PORT:
        raise ValueError(f"Give the port too, from {_LOWEST_PORT} up, as in localhost:5432")
    return str(target) if scheme else target.authority


def names(entries: Iterable[str], target: Target) -> bool:
    """Whether an entry is this very host, and not just a pattern that takes it in."""
    return covers((one for one in entries if one != OPEN and "*" not in one), target)


def covers(entries: Iterable[str], target: Target) -> bool:
    """Whether any entry allows the target. `open` leaves out this machine's own services."""
    return any(_covers(one, target) for one in entries)


def _covers(one: str, target: Target) -> bool:
    if one == OPEN:
        return not is_local(target.host)
    pattern = Target.read(one)
    return pattern.port in (0, target.port) and fnmatchcase(target.host, pattern.host)


def on_loopback(entries: Iterable[str]) -> list[Target]:
    """The ports of this machine that are to appear on a sandbox's own loopback."""
    targets = (target for target in map(Target.read, entries) if target.port >= _LOWEST_PORT)
    return [*{(address_of(t.host), t.port): t for t in targets if is_loopback(t.host)}.values()]


def base_urls_in(text: str) -> list[str]:
    """An entry for each model server that an agent's settings name."""
    return hosts_in_urls(text, _BASE_URL)


def hosts_in_urls(text: str, pattern: str = _URL) -> list[str]:
    entries = []
    for scheme, host in re.findall(pattern, text.lower()):
        with contextlib.suppress(ValueError):
            entries.append(Target.read(host, _USUAL_PORTS[scheme]).authority)
    return entries


def grant_key(host: str) -> str:
    return digest(f"reach {host}")


def refusal(hosts: Iterable[str]) -> str:
    """The last line of the output of a command that failed, and was refused these hosts."""
    return f"{_REFUSED}{', '.join(hosts)}{_TO_ALLOW}"


def refused_in(output: str) -> list[str]:
    """The hosts of that line."""
    line = output.rstrip().rpartition("\n")[2]
    hosts = line.removeprefix(_REFUSED).removesuffix(_TO_ALLOW).split(", ")
    plain = all(_ENTRY.fullmatch(host) and "*" not in host and host != OPEN for host in hosts)
    return hosts if plain and line == refusal(hosts) else []


def without_passwords(text: str) -> str:
    """The text with no user or password in any URL."""
    return re.sub(r"(?<=://)[^/\s]+@", "", text)


def without_credentials(text: str) -> str:
    """Mirrors' settings with no password in any URL, nor a token in its path.

    The URL stays, so that an install fails there and does not turn to a public registry.
    """
    return re.sub(r"(://[^/\s]+)(/[^\s\"'<>,|]*)", _without_tokens, without_passwords(text))


def _without_tokens(url: re.Match[str]) -> str:
    # Azure's feeds have ids in their paths, and take their tokens elsewhere.
    if "/_packaging/" in url[2]:
        return url[0]
    return url[1] + re.sub(r"[\w-]+", lambda part: _WITHHELD if _is_random(part[0]) else part[0], url[2])


def _is_random(part: str) -> bool:
    """Whether it is a UUID, or has 16 letters and digits in a row that do not fall into words."""
    return bool(re.fullmatch(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", part)) or any(
        len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", run)) > len(run) / 4
        for run in re.findall(r"[A-Za-z\d]{16,}", part)
    )


def address_of(host: str) -> str:
    return "127.0.0.1" if host == "localhost" else host


def is_loopback(host: str) -> bool:
    return host in ("localhost", "::1") or bool(re.fullmatch(r"127(\.\d+){3}", host))


def is_local(host: str) -> bool:
    """Whether it is this machine, or its link, where clouds serve their credentials."""
    try:
        address = ip_address(address_of(host))
    except ValueError:
        return False
    address = (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
    return address.is_loopback or address.is_link_local or address.is_unspecified


def _mode(given: object) -> object:
    word = str(given).strip().lower()
    try:
        return word if word in ("auto", "outer") else TypeAdapter(bool).validate_python(word)
    except ValueError:
        raise ValueError("Expected one of auto, true, false, outer") from None


SandboxMode = Annotated[Confinement, PlainValidator(_mode)]
Network = Annotated[
    tuple[Annotated[str, AfterValidator(entry)], ...],
    BeforeValidator(lambda one: one.replace(",", " ").split() if isinstance(one, str) else one),
]
