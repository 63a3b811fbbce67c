"""Invites laptops, and revokes them."""

import asyncio
from functools import partial

from pinard_core.bus.credentials import outside_url, turn_away
from pinard_core.daemon.context import Daemon, Duty
from pinard_core.features.remote.daemon.proxy import RemoteProxy
from pinard_core.model.commands import Result
from pinard_core.model.errors import UsageError
from pinard_core.model.names import pick
from pinard_core.model.record import Stored
from pinard_core.model.remote.enrolment import (
    INVITED,
    Enrolment,
    Holder,
    Invitation,
    Invite,
    Revoke,
    principal_of,
)
from pinard_core.model.roles import Actor, Directory
from pinard_core.model.text import plural
from pinard_core.store.change import Change
from pinard_core.system.service import retry_forever, woken


async def invite(daemon: Daemon, change: Change, command: Invite, actor: Actor) -> Result:
    try:
        person = pick("person", command.person, daemon.config.people)
    except UsageError as error:
        raise UsageError(f"{error} A person needs a role first, under people in vignes.yaml.") from None
    for invitation in change.live(Invitation).values():
        if invitation.expires_at <= change.now:
            change.save(invitation.but(closed="expired"))
    id = principal_of(INVITED, command.key)
    change.save(Invitation(id=id, holder=Holder(name=person), expires_at=command.expires_at))
    return Result(text=f"This code lets one laptop act as {person} ({daemon.config.people[person].role}).")


async def revoke(daemon: Daemon, change: Change, command: Revoke, actor: Actor) -> Result:
    person = pick("person", command.person, daemon.config.people)
    laptops, codes = _cut_off(change, person)
    return Result(text=f"Revoked {plural(laptops, 'laptop')} and {plural(codes, 'unused code')} of {person}.")


def _cut_off(change: Change, person: str) -> tuple[int, int]:
    holder = Holder(name=person)
    laptops = [e.but(revoked=True) for e in change.live(Enrolment).values() if e.holder == holder]
    codes = [i.but(closed="withdrawn") for i in change.live(Invitation).values() if i.holder == holder]
    for record in (*laptops, *codes):
        change.save(record)
    return len(laptops), len(codes)


def _cut_off_the_departed(daemon: Daemon) -> None:
    """Revoke the laptops of people who have left. For good: someone else may be given the name later."""
    with daemon.store.change() as change:
        held: list[Enrolment | Invitation] = [
            *change.live(Enrolment).values(),
            *change.live(Invitation).values(),
        ]
        laptops = (record.holder for record in held if record.holder.kind == "laptop")
        for person in {holder.name for holder in laptops} - daemon.config.people.keys():
            _cut_off(change, person)
            change.audit("pinard", "daemon", "revoke", person, "no longer under people")


async def _enforce_forever(daemon: Daemon) -> None:
    """The gate refuses a revoked laptop at once. This has our own server close its connections too."""
    store, changed = daemon.store, asyncio.Event()

    def hear(record: Stored) -> None:
        if isinstance(record, Enrolment | Directory):
            changed.set()

    store.listeners.append(hear)
    enforced: set[str] = set()
    while True:
        _cut_off_the_departed(daemon)
        keys = {e.key for id in store.ended_ids(Enrolment) if (e := store.get(Enrolment, id))}
        if keys != enforced and not outside_url(daemon.vignoble):
            await retry_forever(partial(turn_away, daemon.vignoble, keys))
            enforced = keys
        await woken(changed, None)


async def _run(daemon: Daemon) -> None:
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(_enforce_forever(daemon))
        tasks.create_task(RemoteProxy(daemon).serve_forever())


DUTY = Duty(_run, verbs={"invite": invite, "revoke": revoke})
