"""What a host keeps of having joined a vignoble."""

from pathlib import Path

from pinard_core.bus.joining import Credential
from pinard_core.config import agent_mark
from pinard_core.config.vignoble import Vignoble, host_folders
from pinard_core.model.errors import ConfigError
from pinard_core.model.record import Record
from pinard_core.model.remote.hosts import Capacity
from pinard_core.system.files import read_saved, write_through


class Membership(Record):
    vignoble: str
    credential: Credential
    # With no agents named, it offers all that it finds.
    capacity: Capacity


def find(named: Path | None) -> Vignoble:
    """The folder that was named, else the only usual one."""
    folders = [named] if named else host_folders()
    match [folder for folder in folders if Vignoble(folder).host_file.is_file()]:
        case [only]:
            agent_mark.refuse((home := Vignoble(only.resolve())).mark)
            return home
        case []:
            where = f"{named} holds no host" if named else "This machine has not joined as a host"
            raise ConfigError(f"{where}. Run `pinard host join CODE`.")
        case several:
            listed = "\n".join(map(str, several))
            raise ConfigError(
                f"This machine is a host of several vignobles. Name one with --folder:\n{listed}"
            )


def load(home: Vignoble) -> Membership | None:
    damaged = ConfigError(f"{home.host_file} is damaged. Remove it, and join again.")
    return read_saved(home.host_file, Membership.model_validate_json, damaged)


def save(home: Vignoble, membership: Membership) -> None:
    write_through(home.host_file, membership.encode())
