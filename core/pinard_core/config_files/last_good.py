"""The last configuration that loaded, so that a restart during a broken edit does not stop the work."""

from pathlib import Path

from pydantic import ValidationError

from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import Loaded, load_with_warnings
from pinard_core.model.errors import ConfigError
from pinard_core.system.files import write_through


def save(vignoble: Vignoble, config: Config) -> None:
    write_through(_file(vignoble), config.model_dump_json(exclude_unset=True).encode())


def load(vignoble: Vignoble) -> Loaded:
    """What the files say. If they are broken, what they last said, with the mistake as a warning."""
    try:
        return load_with_warnings(vignoble)
    except ConfigError as mistake:
        try:
            return Loaded(Config.model_validate_json(_file(vignoble).read_bytes()), (explained(mistake),))
        except (OSError, ValidationError):
            raise mistake from None


def explained(mistake: ConfigError) -> str:
    return f"{mistake}\nThe last good configuration stays in use until this is mended."


def _file(vignoble: Vignoble) -> Path:
    return vignoble.state / "last-good-config.json"
