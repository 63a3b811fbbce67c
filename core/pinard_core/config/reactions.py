"""What follows from each event of a merge request."""

from pinard_core.config.section import Section


class Reactions(Section):
    def over(self, top: "Reactions") -> "Reactions":
        return top.but(**{key: getattr(self, key) for key in self.model_fields_set})
