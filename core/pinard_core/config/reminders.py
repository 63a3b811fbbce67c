"""`reminders` in vignes.yaml, and a person's quiet hours."""

from pinard_core.config.section import Section

QuietHours = str
TimeZone = str


class Reminders(Section):
    pass
