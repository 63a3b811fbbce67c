"""Where Pinard listens for a forge's webhooks."""

from pinard_core.config.section import Section


class Webhooks(Section):
    pass
