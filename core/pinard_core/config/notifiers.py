"""`notifiers` in vignes.yaml: one-way targets, and what each is told."""

from pinard_core.config.section import Section


class NotifierSettings(Section):
    pass
