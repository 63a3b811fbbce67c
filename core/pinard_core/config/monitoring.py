"""`monitoring` in vignes.yaml: where metrics and health are served, and how logs are written."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, model_validator

from pinard_core.config.section import Interface, Section

_USUAL_PORT = 7490


class Monitoring(Section):
    # With none, nothing listens.
    port: int | None = Field(default=None, ge=1, le=65535)
    bind: Interface = "127.0.0.1"
    logs: Annotated[Literal["text", "json"], BeforeValidator(lambda typed: str(typed).lower())] = "text"

    @model_validator(mode="before")
    @classmethod
    def _on_or_off(cls, given: object) -> object:
        if isinstance(given, bool | str):
            return {"port": _USUAL_PORT} if TypeAdapter(bool).validate_python(given) else {}
        if isinstance(given, dict) and given.get("bind") and "port" not in given:
            return given | {"port": _USUAL_PORT}
        return given
