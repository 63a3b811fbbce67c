"""digest."""

from pinard_core.config.section import Section


class Digest(Section):
    pass
