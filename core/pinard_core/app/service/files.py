"""What a service runs, and the text of its file for systemd and for launchd."""

import os
import plistlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pinard_core.model.names import digest, slug

Role = Literal["server", "host"]

_VERBS = {"server": ("up", "--vignoble"), "host": ("host", "run", "--folder")}
# Without these, the service would differ from `pinard` in the user's terminal. None is a secret.
_CARRIED = ("LANG", "LC_ALL", "TMUX_TMPDIR", "PINARD_NATS_SERVER")

_UNIT = """\
# Written by `pinard service install`, which replaces it. Put changes in a drop-in: systemctl --user edit
[Unit]
Description=Pinard {role} {title}

[Service]
ExecStart={command}
{environment}
Restart=on-failure
RestartSec=5
# By default systemd would end the workers too, in mid-turn.
KillMode=process
# An agent's build that runs out of memory must not stop Pinard.
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Service:
    role: Role
    folder: Path

    @property
    def title(self) -> str:
        return slug(re.sub("^(vignoble|host)-", "", self.folder.name))

    @property
    def name(self) -> str:
        """Two folders of one name get two services."""
        return f"pinard-{self.role}-{self.title}-{digest(str(self.folder), 8)}"

    def command(self, python: str) -> list[str]:
        return [python, "-P", "-m", "pinard_core", *_VERBS[self.role], str(self.folder)]


def environment(env: Mapping[str, str], scripts: str) -> dict[str, str]:
    """A service's variables, from the terminal's. `scripts` is the folder that has the `pinard` command."""
    folders = [*env.get("PATH", os.defpath).split(os.pathsep), scripts]
    # A relative folder would name another place in each workspace, where an agent can put programs.
    path = os.pathsep.join(dict.fromkeys(folder for folder in folders if Path(folder).is_absolute()))
    return {"PATH": path} | {name: env[name] for name in _CARRIED if env.get(name)}


def systemd_unit(service: Service, python: str, env: Mapping[str, str]) -> bytes:
    # systemd takes these characters in an argument, but has no way to write them in a program's path.
    through = ["/usr/bin/env"] if re.search(r"""[$"'\\]""", python) else []
    words = (_quoted(word.replace("$", "$$")) for word in (*through, *service.command(python)))
    variables = (f"Environment={_quoted(f'{name}={value}')}" for name, value in env.items())
    fields = {"command": " ".join(words), "environment": "\n".join(variables)}
    return _UNIT.format(role=service.role, title=service.title, **fields).encode()


def _quoted(word: str) -> str:
    escaped = re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%")
    return '"' + re.sub(r"[\x00-\x1f]", lambda control: f"\\x{ord(control[0]):02x}", escaped) + '"'


def launchd_plist(service: Service, python: str, env: Mapping[str, str], log: Path) -> bytes:
    return plistlib.dumps(
        {
            "Label": service.name,
            "ProgramArguments": service.command(python),
            "EnvironmentVariables": dict(env),
            "RunAtLoad": True,
            # Started again after a crash, but not after `pinard down`.
            "KeepAlive": {"SuccessfulExit": False},
            # Workers outlive it.
            "AbandonProcessGroup": True,
            "StandardOutPath": str(log),
            "StandardErrorPath": str(log),
        }
    )
