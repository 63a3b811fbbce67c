"""What every section of a user's YAML file is built from."""

import shlex
from collections.abc import Callable
from ipaddress import ip_address
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, create_model, model_validator

from pinard_core.model.chats import chats
from pinard_core.model.record import Record

ONE_OR_MORE = BeforeValidator(lambda one: [one] if isinstance(one, str) else one)
Texts = Annotated[tuple[str, ...], ONE_OR_MORE]
Argv = Annotated[
    tuple[str, ...], BeforeValidator(lambda one: shlex.split(one) if isinstance(one, str) else one)
]
Variable = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


def _interface(typed: str) -> str:
    try:
        return str(ip_address("127.0.0.1" if typed == "localhost" else typed.strip("[]")))
    except ValueError:
        raise ValueError("Give an IP address with no port, such as 127.0.0.1 or 0.0.0.0") from None


Interface = Annotated[str, AfterValidator(_interface)]


class Section(Record):
    model_config = Record.model_config | {
        "extra": "forbid",
        "coerce_numbers_to_str": True,
        "allow_inf_nan": False,
    }
    # The key that a lone value sets, as `tests: make check` sets `command`.
    shorthand: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _as_keys(cls, given: object) -> object:
        """Spell out a shorthand, and drop each optional key that was left empty."""
        field = cls.model_fields.get(cls.shorthand)
        # Only a switch may be given as true or false, which a count would take for 1 or 0.
        if (
            field
            and isinstance(given, str | int)
            and (field.annotation is bool or not isinstance(given, bool))
        ):
            given = {cls.shorthand: given}
        if not isinstance(given, dict):
            return {} if given is None else given
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        return {key: value for key, value in given.items() if value is not None or key not in optional}


def key_for_each_chat(default: object) -> Callable[[type[Section]], type[Section]]:
    """Give a section one more key for each chat platform, of the default's type."""
    keys: dict[str, Any] = dict.fromkeys(chats(), (type(default), default))
    return lambda section: create_model(
        section.__name__, __base__=section, __module__=section.__module__, **keys
    )
