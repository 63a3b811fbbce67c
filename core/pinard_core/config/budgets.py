"""budgets."""

from pinard_core.config.section import Section


class Budgets(Section):
    pass
