"""incidents."""

from pinard_core.config.section import Section


class Incidents(Section):
    pass
