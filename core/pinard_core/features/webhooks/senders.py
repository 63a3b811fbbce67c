"""How each service signs a webhook and names its project. Nothing else in a body is ever used."""

import hmac
import json
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import parse_qs

from pinard_core.config.schema import Config, Vigne


class Sender(NamedTuple):
    # Any of these may carry the proof.
    headers: tuple[str, ...]
    # Dotted paths to the project's name.
    places: tuple[str, ...]
    prefix: str = ""
    # If not, the proof is the secret itself.
    signs: bool = True


# By the plugin's name.
SENDERS = {
    "gitlab": Sender(("X-Gitlab-Token",), ("project.path_with_namespace",), signs=False),
    "github": Sender(("X-Hub-Signature-256",), ("repository.full_name",), prefix="sha256="),
    "gitea": Sender(("X-Gitea-Signature", "X-Forgejo-Signature"), ("repository.full_name",)),
    "linear": Sender(("Linear-Signature",), ("data.team.key", "data.issue.team.key")),
}


def variable(name: str) -> str:
    return f"PINARD_{name.upper()}_WEBHOOK_SECRET"


def secrets(env: Mapping[str, str]) -> dict[str, str]:
    return {name: secret for name in SENDERS if (secret := env.get(variable(name), "").strip())}


def authentic(name: str, secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    sender = SENDERS[name]
    proof = sender.prefix + hmac.digest(_raw(secret), body, "sha256").hex() if sender.signs else secret
    return any(hmac.compare_digest(_raw(headers.get(each, "")), _raw(proof)) for each in sender.headers)


def project(name: str, content_type: str, body: bytes) -> str:
    """The project that a body names, or "". Raises ValueError if it is not JSON."""
    if content_type == "application/x-www-form-urlencoded":
        body = parse_qs(body.decode()).get("payload", [""])[0].encode()
    payload = json.loads(body)
    return next(filter(None, (_text_at(payload, place) for place in SENDERS[name].places)), "")


def concerned(config: Config, name: str, project: str) -> list[str]:
    """The vignes to poll. An event that names no project may be about any of that service's."""
    return [
        id
        for id, vigne in config.vignes.items()
        if any(service == name and project.lower() in ("", own.lower()) for service, own in _homes(vigne))
    ]


def _homes(vigne: Vigne) -> list[tuple[str, str]]:
    return [(vigne.scm, vigne.repo), (vigne.tracker or vigne.scm, vigne.tracker_project or vigne.repo)]


def _text_at(value: object, place: str) -> str:
    for key in place.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
