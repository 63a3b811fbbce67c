"""The names of time zones."""

from zoneinfo import ZoneInfo, available_timezones

from pinard_core.model.names import pick


def check_zone(name: str) -> str:
    # Listing the zones reads hundreds of files, so it is kept for a name that is not exact.
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        return pick("time zone", name, available_timezones())
