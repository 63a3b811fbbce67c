"""Offers to allow the hosts that a failed set-up was refused, since no agent was there to ask for them."""

from pinard_core.config.sandbox import grant_key
from pinard_core.daemon.context import Duty
from pinard_core.features.asks.model.refused_hosts import ALLOW_HOSTS, RefusedHosts
from pinard_core.features.grants.asks import Grantable
from pinard_core.features.grants.daemon import grants
from pinard_core.features.grants.model import asked_for
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.names import digest
from pinard_core.store.change import Change


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    """The ask's own duty takes it for Try again."""
    for host in RefusedHosts.of(ask).hosts if decision.option == ALLOW_HOSTS else ():
        key, id = grant_key(host), digest(f"{ask.id} {host}", 8)
        details = Grantable(key=key, common_key=key, host=host, deed=f"reach {host}")
        one = ask.with_details(details).but(id=id, parts=())
        grant = asked_for(one, change.session(ask.session), decision.by, change.now)
        grants.give(change, grant.but(scope="vigne"), decision.surface)


DUTY = Duty(effects=dict.fromkeys(("session_failed", "setup_failed"), _decided))
