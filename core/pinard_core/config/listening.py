"""`listen` in vignes.yaml: where laptops reach the bus."""

from pinard_core.config.section import Section


class Listen(Section):
    pass
