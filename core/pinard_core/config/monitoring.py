"""`monitoring` in vignes.yaml: where metrics and health are served, and how logs are written."""

from pinard_core.config.section import Section


class Monitoring(Section):
    pass
