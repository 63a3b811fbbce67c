"""From no app to a first admin: tokens, a running bot, and a code."""

import asyncio
from functools import partial

from pinard_bot.app.setup import asking
from pinard_bot.platforms import PLATFORMS
from pinard_bot.platforms.descriptor import Descriptor
from pinard_core.bus.credentials import connect
from pinard_core.bus.view import View
from pinard_core.client.output import say
from pinard_core.client.public import PUBLIC
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.features.people import model as claims
from pinard_core.features.people.model import MakeOffer, Offer
from pinard_core.model.commands import LOCAL
from pinard_core.model.errors import PinardError, Refused
from pinard_core.model.names import slug
from pinard_core.model.roles import Directory
from pinard_core.supervisor import background, pids
from pinard_core.system import local_user


def set_up(vignoble: Vignoble, platform: Descriptor, *, wait: bool) -> None:
    # A mistake in the file is better met now than after a trip to the browser.
    load(vignoble)
    say(platform.instructions())
    ask = partial(asking.for_tokens, platform.tokens)
    vignoble = asking.obtain(vignoble, ask, lambda env: platform.checkup(env, None))
    invitation = asyncio.run(platform.invitation(vignoble.env))
    _run_with_new_tokens(vignoble)
    asyncio.run(_make_an_admin(vignoble, platform.name, invitation, wait=wait))


def _run_with_new_tokens(vignoble: Vignoble) -> None:
    if not asking.restart(vignoble):
        say("Starting Pinard.")
        background.start(vignoble, say)
        say("It runs in the background, so there is no need for `pinard up`. `pinard down` stops it.")
    if "bot" not in pids.running(vignoble):
        raise PinardError("The bot did not start. Mend what `pinard logs bot` shows, and run this again.")


async def _make_an_admin(vignoble: Vignoble, platform: str, invitation: str, *, wait: bool) -> None:
    code, user = claims.new_code(), local_user.speaker()
    name = "admin" if user.user == "root" else slug(user.user)
    digest = claims.code_digest(code)
    async with connect(vignoble, LOCAL) as bus, View.follow(bus, *PUBLIC) as view:
        offer = MakeOffer(id=local_user.new_id(), speaker=user, platform=platform, digest=digest, name=name)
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
    title = PLATFORMS[platform].title
    return f"The {title} user {offer.holder} typed the code, and was told:\n{offer.outcome}"
