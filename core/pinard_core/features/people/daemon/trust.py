"""Text from outside reaches an agent only from an operator or above, or once one has accepted it."""

from pinard_core.config.schema import Config
from pinard_core.config.trackers import tracked
from pinard_core.daemon.context import Duty
from pinard_core.features.asks.daemon.asks import open_ask
from pinard_core.features.people.asks import UNTRUSTED_INPUT, HeldText
from pinard_core.model.asks import Ask, Decision
from pinard_core.model.cards import Part
from pinard_core.model.messages import InboxMessage
from pinard_core.model.roles import Actor, Role, Speaker
from pinard_core.model.sessions import Session
from pinard_core.store.change import Change


def forge_user(config: Config, vigne: str, user: str) -> Actor:
    return config.directory().identify(Speaker(surface=config.vigne(vigne).scm, user=user))


def trusted(config: Config, vigne: str, user: str) -> bool:
    return forge_user(config, vigne, user).may(Role.OPERATOR)


def tracker_user(config: Config, vigne: str, user: str) -> Actor:
    return config.directory().identify(Speaker(surface=tracked(config.vigne(vigne)).tracker, user=user))


def trusted_on_tracker(config: Config, vigne: str, user: str) -> bool:
    return tracker_user(config, vigne, user).may(Role.OPERATOR)


def hold(change: Change, session: Session, message: InboxMessage, title: str, text: str) -> None:
    """Keep a message from the agent until someone accepts it. `text` is all of what the stranger wrote."""
    parts = (Part(text="The agent sees none of this unless you accept it."), Part(style="code", text=text))
    open_ask(change, session, UNTRUSTED_INPUT, title, parts, HeldText(message=message))


def _decided(change: Change, ask: Ask, decision: Decision) -> None:
    if decision.option == "accept" and (message := HeldText.of(ask).message):
        change.send(change.session(ask.session), message)


DUTY = Duty(effects={UNTRUSTED_INPUT.name: _decided})
