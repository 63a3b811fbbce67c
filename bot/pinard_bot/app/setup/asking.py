"""Asking for credentials until they work, as people paste or pipe them. No message quotes one."""

import asyncio
import os
import re
import sys
from collections.abc import Callable, Coroutine, Mapping, Sequence
from typing import Any

import click

from pinard_core.client.output import remark, say
from pinard_core.config.env_file import store_variables
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError, UsageError
from pinard_core.model.health import Finding
from pinard_core.supervisor import pids, upgrade

# Given the variables so far, those that the person gives now.
Ask = Callable[[Mapping[str, str]], dict[str, str]]
Examine = Callable[[Mapping[str, str]], Coroutine[Any, Any, list[Finding]]]
# A forge's advice for someone who is not in the middle of set-up.
_BY_HAND = re.compile(r"Set PINARD_GIT\w+_(TOKEN|APP_ID) |Run `pinard setup git")
MOST_CHARACTERS = 64 * 1024
_NAMED = re.compile(r"(?:export\s+)?([A-Z][A-Z0-9]*_[A-Z0-9_]+)\s*=(.*)")
_AROUND = " \t\r\n\xa0\"'`“”‘’\u200b\ufeff"


def obtain(vignoble: Vignoble, ask: Ask, examine: Examine) -> Vignoble:
    """Ask for credentials, and store them. Returns another Vignoble, as each reads its variables once."""
    given = _until_they_work(vignoble, ask, examine)
    store_variables(vignoble.env_file, given)
    say(f"Stored in {vignoble.env_file}, which only you can read.\n")
    for name, token in given.items():
        if os.environ.pop(name, token) != token:
            remark(f"Warning: this shell has another {name}, which beats that file. Run: unset {name}")
    return Vignoble(vignoble.root)


def restart(vignoble: Vignoble) -> bool:
    """Have a running Pinard read the new credentials. False if it is not running."""
    if running := pids.UP in pids.running(vignoble):
        say("Restarting Pinard, so that it reads them. Workers carry on.")
        upgrade.renew(vignoble, say)
    return running


def _until_they_work(vignoble: Vignoble, ask: Ask, examine: Examine) -> dict[str, str]:
    """Ask until the credentials pass. With no terminal there is one try."""
    given: dict[str, str] = {}
    while True:
        given |= ask(vignoble.env | given)
        findings = asyncio.run(examine(vignoble.env | given))
        for finding in findings:
            fix = "Check it against the steps above." if _BY_HAND.match(finding.fix) else finding.fix
            line = f"{finding.verdict}: {finding.subject}. {finding.text} {fix}".rstrip()
            (say if finding.verdict == "ok" else remark)(line)
        if all(finding.verdict != "failed" for finding in findings):
            return given
        if not sys.stdin.isatty():
            raise ConfigError(f"Nothing was stored. Mend that, and give {' and then '.join(given)} again.")
        remark("Nothing was stored yet. Mend that and try again, or press Ctrl-C.\n")


def for_tokens(labels: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Read tokens, typed unseen or piped. One that is not given stays as it is in `env`."""
    present = {name: env.get(name, "") for name in labels}
    if not sys.stdin.isatty():
        text = sys.stdin.buffer.read(MOST_CHARACTERS + 1).decode("utf-8-sig", "replace")
        return present | piped(text, list(labels))
    typed = {}
    for name, label in labels.items():
        hint = "Enter keeps the last one" if present[name] else "it will not show"
        answer = click.prompt(
            f"{label}; {hint}", default=present[name] or None, show_default=False, hide_input=True
        )
        typed[name] = pasted(answer)
    return typed


def pasted(text: str) -> str:
    """One token, less its quotes, a name before it and a comment after it."""
    named = _NAMED.fullmatch(text := text.strip(_AROUND))
    return re.sub(r"\s+#.*", "", named[2] if named else text).strip(_AROUND).removeprefix("Bot ")


def piped(text: str, names: Sequence[str]) -> dict[str, str]:
    """Bare tokens come in the order of the names. An env file's other variables are passed over."""
    if len(text) > MOST_CHARACTERS:
        raise UsageError(f"The input is over {MOST_CHARACTERS // 1024} KB. Pipe just the tokens.")
    found: dict[str, str] = {}
    unnamed: list[str] = []
    for line in (line.strip(_AROUND) for line in text.splitlines()):
        if named := _NAMED.fullmatch(line):
            found |= {named[1]: pasted(line)} if named[1] in names else {}
        elif not line.startswith("#"):
            unnamed += map(pasted, pasted(line).split())
    missing = [name for name in names if name not in found]
    if len(unnamed) > len(missing):
        raise UsageError(f"The input holds more than was asked for. Pipe {' and then '.join(names)}.")
    return found | dict(zip(missing, unnamed, strict=False))
