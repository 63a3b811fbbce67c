"""`sandbox` and `network` in vignes.yaml."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PlainValidator, TypeAdapter

from pinard_core.model import network
from pinard_core.model.sessions import Confinement


def _mode(given: object) -> object:
    word = str(given).strip().lower()
    try:
        return word if word in ("auto", "outer") else TypeAdapter(bool).validate_python(word)
    except ValueError:
        raise ValueError("Expected one of auto, true, false, outer") from None


SandboxMode = Annotated[Confinement, PlainValidator(_mode)]
Network = Annotated[
    tuple[Annotated[str, AfterValidator(network.entry)], ...],
    BeforeValidator(lambda one: one.replace(",", " ").split() if isinstance(one, str) else one),
]
