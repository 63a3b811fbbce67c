"""Where an outside plugin is, and its options."""

from pinard_core.config.section import Section


class PluginSettings(Section):
    pass
