"""`approvals` in vignes.yaml: whose approval a merge takes, and which paths deserve a look."""

from typing import Annotated

from pydantic import AfterValidator, Field

from pinard_core.config.section import Section, Texts
from pinard_core.model.approvals import Rule, Rules, checked

Patterns = Annotated[Texts, AfterValidator(lambda patterns: tuple(map(checked, patterns)))]


class _Rule(Section):
    shorthand = "count"
    count: int = Field(default=1, ge=1, le=10)
    not_spawner: bool = False


class Approvals(_Rule):
    protected: Patterns = ()
    paths: dict[Annotated[str, AfterValidator(checked)], _Rule] = {}

    def over(self, top: "Approvals") -> "Approvals":
        """A vigne's, key by key, so that adding a path there drops no rule of the top's."""
        given = {key: getattr(self, key) for key in self.model_fields_set}
        protected = tuple(dict.fromkeys(top.protected + self.protected))
        return top.but(**given | {"protected": protected, "paths": top.paths | self.paths})

    def rules(self) -> Rules:
        # The default asks for nothing, which leaves the `merge` reaction free.
        count = self.count if self.count > 1 or self.not_spawner else 0
        paths = {path: Rule(count=r.count, not_spawner=r.not_spawner) for path, r in self.paths.items()}
        overall = Rule(count=count, not_spawner=self.not_spawner)
        return Rules(overall=overall, paths=paths, protected=self.protected)
