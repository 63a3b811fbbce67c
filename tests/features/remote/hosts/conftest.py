from tests.support.hosts import estate  # noqa: F401 (a fixture)
