"""grants."""

from pinard_core.config.section import Section


class Grants(Section):
    pass
