"""From no app to a first admin: tokens, a running bot, and a code."""

import asyncio
import os
import sys
from collections.abc import Mapping

import click

from pinard_bot.setup import tokens
from pinard_bot.setup.guide import Guide
from pinard_core.bus.credentials import connect
from pinard_core.bus.view import View
from pinard_core.cli import local
from pinard_core.cli.output import remark, say
from pinard_core.config.env_file import store_variables
from pinard_core.config.loader import load
from pinard_core.config.vignoble import Vignoble
from pinard_core.model import claims
from pinard_core.model.claims import MakeOffer, Offer
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import ConfigError, PinardError, Refused
from pinard_core.model.names import slug
from pinard_core.model.roles import Directory
from pinard_core.supervisor import background, pids, renewal


def set_up(vignoble: Vignoble, guide: Guide, *, wait: bool) -> None:
    # A mistake in the file is better met now than after a trip to the browser.
    load(vignoble)
    say(guide.opening())
    given = _working_tokens(vignoble, guide)
    store_variables(vignoble.env_file, given)
    say(f"Stored in {vignoble.env_file}, which only you can read.\n")
    for name, token in given.items():
        if os.environ.pop(name, token) != token:
            remark(f"Warning: this shell has another {name}, which beats that file. Run: unset {name}")
    # Another Vignoble, because each reads its variables once.
    vignoble = Vignoble(vignoble.root)
    invitation = asyncio.run(guide.invitation(vignoble.env))
    _run_with_new_tokens(vignoble)
    asyncio.run(_make_an_admin(vignoble, guide.platform, invitation, wait=wait))


def _working_tokens(vignoble: Vignoble, guide: Guide) -> dict[str, str]:
    given = {name: vignoble.env.get(name, "") for name in guide.tokens}
    while True:
        given |= _typed(guide, given) if sys.stdin.isatty() else _piped(guide)
        findings = asyncio.run(guide.examine(vignoble.env | given))
        for finding in findings:
            line = f"{finding.verdict}: {finding.subject}. {finding.text} {finding.fix}".rstrip()
            (say if finding.verdict == "ok" else remark)(line)
        if all(finding.verdict != "failed" for finding in findings):
            return given
        if not sys.stdin.isatty():
            raise ConfigError(f"Nothing was stored. Mend that, and pipe {' and then '.join(guide.tokens)}.")
        remark("Nothing was stored yet. Mend that and try again, or press Ctrl-C.\n")


def _typed(guide: Guide, present: Mapping[str, str]) -> dict[str, str]:
    typed = {}
    for name, label in guide.tokens.items():
        hint = "Enter keeps the last one" if present[name] else "it will not show"
        answer = click.prompt(
            f"{label}; {hint}", default=present[name] or None, show_default=False, hide_input=True
        )
        typed[name] = tokens.pasted(answer)
    return typed


def _piped(guide: Guide) -> dict[str, str]:
    text = sys.stdin.buffer.read(tokens.MOST_CHARACTERS + 1).decode("utf-8-sig", "replace")
    return tokens.piped(text, list(guide.tokens))


def _run_with_new_tokens(vignoble: Vignoble) -> None:
    if pids.UP in pids.running(vignoble):
        say("Restarting Pinard, so that it reads them. Workers carry on.")
        renewal.renew(vignoble, say)
    else:
        say("Starting Pinard.")
        background.start(vignoble, say)
        say("It runs in the background, so there is no need for `pinard up`. `pinard down` stops it.")
    if "bot" not in pids.running(vignoble):
        raise PinardError("The bot did not start. Mend what `pinard logs bot` shows, and run this again.")


async def _make_an_admin(vignoble: Vignoble, platform: str, invitation: str, *, wait: bool) -> None:
    code, user = claims.new_code(), local.speaker()
    name = "admin" if user.user == "root" else slug(user.user)
    digest = claims.code_digest(code)
    async with connect(vignoble, LOCAL) as bus, View.follow(bus) as view:
        offer = MakeOffer(id=local.new_id(), speaker=user, platform=platform, digest=digest, name=name)
        await bus.command(LOCAL, offer)
        say(f"\n{invitation}\n\n{_how_to_claim(view.directory, platform, code, name)}")
        if wait:
            say("Waiting for it. Ctrl-C stops the wait, and the code still works.")
            say(f"\n{await _outcome(view, platform, digest)}")


def _how_to_claim(directory: Directory, platform: str, code: str, name: str) -> str:
    if admins := claims.maybe_the_same(directory, platform):
        naming = f"If you are {' or '.join(admins[:8])}, put that name after the code. If not, a new one."
    else:
        naming = (
            f"If you are new, you are named {claims.free_name(directory, name)}, or what you put after it."
        )
    return (
        f"Then type this there. It makes you an admin, and works once, within {claims.MINUTES} minutes:\n\n"
        f"    /pinard claim {code}\n\n{naming}"
    )


async def _outcome(view: View, platform: str, digest: str) -> str:
    def settled() -> Offer | None:
        offer = view.current(Offer, platform)
        return offer if offer and (offer.outcome or offer.void or offer.digest != digest) else None

    # The mirror may still hold an earlier code.
    await view.until(lambda: (offer := view.current(Offer, platform)) and offer.digest == digest, 60)
    again = f"Run `pinard setup {platform}` again for a new one: the tokens are kept."
    try:
        offer = await view.until(settled, claims.MINUTES * 60)
    except TimeoutError:
        raise Refused(f"The code has expired. {again}") from None
    if offer.digest != digest:
        raise Refused("Another `pinard setup` has replaced this code. Use the new one.")
    if not offer.outcome:
        raise Refused(f"There were too many wrong guesses, so the code is void. {again}")
    return f"The {platform.title()} user {offer.holder} typed the code, and was told:\n{offer.outcome}"
