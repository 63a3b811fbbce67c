from tests.notifiers.endpoint import endpoint  # noqa: F401
