"""Every check, in the order of the report."""

import asyncio

from pinard_core.app.doctor import agents, configuration, forges, programs, projects, running
from pinard_core.app.doctor.checks import live_trials, of_other_packages, run_all, run_to_end
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.errors import ConfigError
from pinard_core.model.health import Finding, failed
from pinard_core.model.text import Redactor, secrets_in


async def examine(
    vignoble: Vignoble, trial: projects.TrialOptions | None = None, *, live: bool = False
) -> list[Finding]:
    try:
        redact = Redactor(secrets_in(vignoble.env))
    except ConfigError as error:
        return [failed(configuration.SUBJECT, str(error), "Correct that first: every other check needs it.")]
    config, found = configuration.examine(vignoble)
    checks = programs.checks(vignoble, config)
    if config:
        checks += configuration.checks(vignoble, config)
        checks += [*agents.checks(vignoble, config), *forges.checks(vignoble, config)]
    checks += [*of_other_packages(vignoble), *running.checks(vignoble)]
    if live:
        stop = asyncio.Event()
        found += await run_to_end([*checks, *live_trials(vignoble, stop)], stop)
    else:
        found += await run_all(checks)
    if config and trial:
        found += await projects.examine(vignoble, config, trial)
    return [one.but(subject=redact(one.subject), text=redact(one.text), fix=redact(one.fix)) for one in found]
