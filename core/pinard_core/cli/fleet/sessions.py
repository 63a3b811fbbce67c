"""`pinard spawn`, `kill`, `send`, `btw` and `interrupt`."""

import contextlib

from pinard_core.bus.view import View
from pinard_core.cli.call import Call, show_started
from pinard_core.client.identity import connect_as_user
from pinard_core.client.output import say
from pinard_core.client.request import issues_of
from pinard_core.model.errors import PinardError, Unavailable
from pinard_core.model.messages import Steer
from pinard_core.model.remote.hosts import Machine
from pinard_core.model.sessions import Session
from pinard_core.system.local_user import new_id, speaker

_KILL_SECONDS = 90


async def spawn(call: Call) -> None:
    show_started(await call.give(**issues_of(call.request)))


async def kill(call: Call) -> None:
    """Return once the session has ended."""
    async with connect_as_user(call.vignoble) as client:
        name = (await client.bus.command(client.principal, call.command())).session
        async with View.follow(client.bus, Session, Machine) as view:
            live = view.current(Session, name)
            if live and (machine := view.current(Machine, live.host)) and not machine.connected:
                raise PinardError(
                    f"{name} will end when its host, {machine.id}, is back. "
                    f"If that is gone for good: pinard hosts remove {machine.id} --force"
                )
            with contextlib.suppress(TimeoutError):
                await view.until(lambda: not view.current(Session, name), _KILL_SECONDS)
            session = await view.get(Session, name)
    if not session:
        raise Unavailable(f"The daemon has not shown that {name} ended. See `pinard status --all`.")
    if not session.ended:
        raise PinardError(f"{name} has not ended yet. {session.detail or 'See `pinard status`.'}")
    saved = f"Its work is saved in {session.saved_ref}." if session.saved_ref else "It had no work to save."
    # A detail names what else was saved, or says why the workspace was kept.
    say(f"{name} has ended. {session.detail or saved} `pinard restore {name}` brings it back.")


async def _steer(call: Call) -> None:
    """Go straight to the worker, which works while the daemon is down. A laptop's request is relayed."""
    fields = {"id": new_id(), "speaker": speaker(), "deed": call.request.verb, **call.request.values}
    async with connect_as_user(call.vignoble) as client:
        say(await client.steer(Steer.model_validate(fields)))


send = btw = interrupt = _steer
