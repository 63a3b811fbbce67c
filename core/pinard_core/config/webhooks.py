"""`webhooks` in vignes.yaml: where Pinard listens for them. Their secrets are in the environment."""

from ipaddress import ip_address

from pydantic import Field, field_validator, model_validator

from pinard_core.config.section import Section


class Webhooks(Section):
    enabled: bool = True
    bind: str = "127.0.0.1"
    port: int = Field(default=7480, ge=1, le=65535)

    @model_validator(mode="before")
    @classmethod
    def _on_or_off(cls, given: object) -> object:
        return {"enabled": given} if isinstance(given, bool | str) else given

    @field_validator("bind")
    @classmethod
    def _interface(cls, typed: str) -> str:
        try:
            return str(ip_address("127.0.0.1" if typed == "localhost" else typed.strip("[]")))
        except ValueError:
            raise ValueError("Give an IP address with no port, such as 127.0.0.1 or 0.0.0.0") from None
