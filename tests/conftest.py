pytest_plugins = [
    "tests.support.nats_server",
    "tests.support.site",
    "tests.support.desktop",
    "tests.support.github",
    "tests.support.gitlab",
]
