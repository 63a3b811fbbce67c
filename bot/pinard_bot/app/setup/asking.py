"""Asking for credentials until they work, and storing them."""

import asyncio
import os
import re
import sys
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

import click

from pinard_bot.app.setup import tokens
from pinard_core.client.output import remark, say
from pinard_core.config.env_file import store_variables
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.health import Finding
from pinard_core.supervisor import pids, renewal

# Given the variables so far, those that the person gives now.
Ask = Callable[[Mapping[str, str]], dict[str, str]]
Examine = Callable[[Mapping[str, str]], Coroutine[Any, Any, list[Finding]]]
# A forge's advice for someone who is not in the middle of set-up.
_BY_HAND = re.compile(r"Set PINARD_GIT\w+_(TOKEN|APP_ID) |Run `pinard setup git")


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
        renewal.renew(vignoble, say)
    return running


def _until_they_work(vignoble: Vignoble, ask: Ask, examine: Examine) -> dict[str, str]:
    """With no terminal there is one try."""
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
    """Typed unseen, or piped. One that is not given stays as it is in `env`."""
    present = {name: env.get(name, "") for name in labels}
    if not sys.stdin.isatty():
        text = sys.stdin.buffer.read(tokens.MOST_CHARACTERS + 1).decode("utf-8-sig", "replace")
        return present | tokens.piped(text, list(labels))
    typed = {}
    for name, label in labels.items():
        hint = "Enter keeps the last one" if present[name] else "it will not show"
        answer = click.prompt(
            f"{label}; {hint}", default=present[name] or None, show_default=False, hide_input=True
        )
        typed[name] = tokens.pasted(answer)
    return typed
