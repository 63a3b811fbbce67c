from hypothesis import HealthCheck, settings

# Speed belongs in the benchmarks: on a busy machine, a deadline fails sound code.
settings.register_profile("untimed", deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("untimed")

pytest_plugins = [
    "tests.support.nats_server",
    "tests.support.site",
    "tests.support.slack",
    "tests.support.desktop",
    "tests.support.gitlab",
    "tests.support.github",
    "tests.support.browser",
    "tests.support.package_index",
]
