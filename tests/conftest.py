pytest_plugins = [
    "tests.support.nats_server",
    "tests.support.site",
    "tests.support.desktop",
    "tests.support.gitlab",
    "tests.support.github",
    "tests.support.browser",
]
