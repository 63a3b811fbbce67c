"""`webhooks` in vignes.yaml: where Pinard listens for them. Their secrets are in the environment."""

from pydantic import Field, model_validator

from pinard_core.config.section import Interface, Section


class Webhooks(Section):
    enabled: bool = True
    bind: Interface = "127.0.0.1"
    port: int = Field(default=7480, ge=1, le=65535)

    @model_validator(mode="before")
    @classmethod
    def _on_or_off(cls, given: object) -> object:
        return {"enabled": given} if isinstance(given, bool | str) else given
