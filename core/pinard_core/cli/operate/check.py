"""`pinard check`."""

from typing import Any

import click
import yaml

from pinard_core.app.doctor.configuration import validate, validate_paths
from pinard_core.client.options import json_option, with_vignoble
from pinard_core.client.output import remark, say, say_json
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.text import Redactor, plural, secrets_in


@click.command()
@json_option
@with_vignoble
def check(vignoble: Vignoble, as_json: bool) -> None:
    """Validate the configuration, with nothing running, and print it as Pinard reads it."""
    config, warnings = validate(vignoble)
    warnings += validate_paths(vignoble, config)
    settings = shown(config.model_dump(mode="json"), vignoble)
    if as_json:
        say_json(settings | {"warnings": warnings})
    else:
        say(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).rstrip())
    for warning in warnings:
        remark(f"Warning: {warning}")
    if not as_json:
        remark(f"{vignoble.config_file} is valid, with {plural(len(warnings), 'warning')}.")


def shown(settings: Any, vignoble: Vignoble) -> Any:
    """Without known secrets, or the values of agents' variables."""
    return _redacted(settings, Redactor(secrets_in(vignoble.env)))


def _redacted(value: Any, redact: Redactor, key: tuple[str, ...] = ()) -> Any:
    if key[:1] == ("agents",) and key[2:-1] == ("env",):
        return "[redacted]"
    if isinstance(value, dict):
        return {name: _redacted(inner, redact, (*key, name)) for name, inner in value.items()}
    if isinstance(value, list):
        return [_redacted(inner, redact) for inner in value]
    return redact(value) if isinstance(value, str) else value
