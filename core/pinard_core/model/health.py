"""How a component is doing, in its own words."""

from pinard_core.model.record import Record


class Health(Record):
    component: str
    # What is wrong now, by a key of the component's choosing. Each names the cause and the fix.
    problems: dict[str, str] = {}
