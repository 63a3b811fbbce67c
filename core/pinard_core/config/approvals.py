"""approvals."""

from pinard_core.config.section import Section


class Approvals(Section):
    pass
