"""Where the dashboard listens."""

from pinard_core.config.section import Section


class Dashboard(Section):
    pass
