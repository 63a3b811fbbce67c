"""Errors, sorted by who must act. Each message names what failed and the next step."""


class PinardError(Exception):
    """Something failed in a way that a person can be told about."""


class UsageError(PinardError):
    """The person asked for something that makes no sense, and can ask again."""


class ConfigError(UsageError):
    """A file or variable is wrong, and whoever runs Pinard must mend it."""


class Refused(PinardError):
    """The request was understood, but a role, a limit or the present state forbids it."""


class Unavailable(PinardError):
    """Another process did not answer. The same request may work later."""
