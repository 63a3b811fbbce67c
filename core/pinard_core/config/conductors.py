"""The régisseur and the maîtres."""

from pinard_core.config.section import Section


class Conductors(Section):
    pass
