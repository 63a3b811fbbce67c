"""`retention` in vignes.yaml: how long `pinard gc` keeps each thing."""

from pinard_core.config.section import Section


class Retention(Section):
    pass
