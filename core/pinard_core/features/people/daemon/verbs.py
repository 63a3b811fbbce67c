"""Adds people and binds channels from chat, in vignes.yaml."""

import asyncio
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from pinard_core.config.document import Document
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files import dotted
from pinard_core.config_files.editing import edit
from pinard_core.config_files.loader import Loaded, load, resolved
from pinard_core.daemon import reload
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.people import model as claims
from pinard_core.features.people.model import (
    Bind,
    ChangePerson,
    Claim,
    MakeOffer,
    Offer,
    Plan,
    plan_bind,
    plan_person,
)
from pinard_core.model.commands import Result
from pinard_core.model.errors import ConfigError, PinardError
from pinard_core.model.roles import Actor, Directory
from pinard_core.store.change import Change


def carry_out(vignoble: Vignoble, decide: Callable[[Directory], Plan]) -> tuple[Plan, Loaded]:
    """Plan from the file as it stands, which may be newer than the daemon's copy, and edit it. It blocks."""
    plans: list[Plan] = []
    results: list[Loaded] = []

    def change(top: Any) -> None:
        plans.append(decide(load(vignoble).directory()))
        dotted.apply(top, plans[0].edits)

    def check(draft: Document) -> None:
        results.append(resolved(vignoble, draft))

    try:
        edit(vignoble, vignoble.config_file, change, check)
    except ConfigError as error:
        raise ConfigError(f"Nothing was changed.\n{error}") from None
    return plans[0], results[0]


async def _person(daemon: Daemon, change: Change, command: ChangePerson, actor: Actor) -> Result:
    return await edit_config(daemon, lambda directory: plan_person(directory, command))


async def _bind(daemon: Daemon, change: Change, command: Bind, actor: Actor) -> Result:
    return await edit_config(daemon, lambda directory: plan_bind(directory, command))


async def _offer(daemon: Daemon, change: Change, command: MakeOffer, actor: Actor) -> Result:
    expires_at = change.now + timedelta(minutes=claims.MINUTES)
    change.save(Offer(id=command.platform, digest=command.digest, expires_at=expires_at, name=command.name))
    return Result(text="The code is waiting.")


async def _claim(daemon: Daemon, change: Change, command: Claim, actor: Actor) -> Result:
    before = change.live(Offer).get(command.speaker.surface)
    offer = claims.tried(before, command, change.now)
    change.save(offer)
    # From here a refusal is returned: raising it would undo the count of guesses, or the hold.
    if before and offer.wrong != before.wrong:
        return Result(status="refused", text="That is not the code that `pinard setup` printed last.")
    try:
        result = await edit_config(daemon, lambda directory: claims.plan_claim(directory, offer, command))
    except PinardError as error:
        return Result.of(error)
    change.save(offer.but(outcome=result.text))
    return result


async def edit_config(daemon: Daemon, decide: Callable[[Directory], Plan]) -> Result:
    """Make a plan's edits in vignes.yaml, and apply them at once."""
    plan, loaded = await asyncio.to_thread(carry_out, daemon.vignoble, decide)
    # Not left to the file's watcher: the very next command must meet the new roles.
    await reload.apply(daemon, loaded)
    return Result(text=plan.text)


DUTY = Duty(verbs={ChangePerson.verb: _person, Bind.verb: _bind, MakeOffer.verb: _offer, Claim.verb: _claim})
