"""What a page knows of whoever opened it."""

from dataclasses import dataclass

from pinard_bot.web.access.sign_ins import SignIns, principal_of
from pinard_core.bus.client import Bus
from pinard_core.bus.sign_in import Pass
from pinard_core.bus.view import View
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.roles import Actor, Speaker


@dataclass(frozen=True)
class Visit:
    vignoble: Vignoble
    # With the credential of `principal`.
    bus: Bus
    view: View
    sign_in: Pass
    sign_ins: SignIns

    @property
    def principal(self) -> str:
        return principal_of(self.sign_in.holder)

    @property
    def speaker(self) -> Speaker:
        return self.sign_in.holder.speaker

    @property
    def actor(self) -> Actor:
        """As of now. Once signed out, a stranger."""
        actor = self.sign_in.holder.actor(self.view.directory)
        return actor if self.sign_ins.current(self.sign_in.id) else actor.but(role=None)
