"""Trying a forge's credentials on every project that will use them, before they are stored."""

import tempfile
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from pinard_core.app.doctor import forges
from pinard_core.app.doctor.checks import Check, run_all
from pinard_core.config.schema import Config
from pinard_core.config.trackers import tracked
from pinard_core.config.vignoble import Vignoble
from pinard_core.model.health import Finding
from pinard_core.plugins.protocols.scm import ScmContext

Rights = Callable[[ScmContext], Awaitable[list[Finding]]]


def projects_on(config: Config, forge: str) -> list[str]:
    return [name for name, vigne in config.vignes.items() if forge in (vigne.scm, vigne.tracker)]


async def examine(
    vignoble: Vignoble, config: Config, forge: str, rights: Rights, env: Mapping[str, str]
) -> list[Finding]:
    """Check the forge with `env` in place of the vignoble's variables. A repeated finding is given once."""
    vars(trial := Vignoble(vignoble.root))["env"] = dict(env)
    checks = []
    with tempfile.TemporaryDirectory(prefix="pinard-setup-") as scratch:
        for name in projects_on(config, forge):
            vigne = config.vignes[name]
            code, *issues = forges.checks(trial, config.but(vignes={name: vigne}))
            if vigne.scm == forge:
                context = ScmContext(config, name, trial.env, Path(scratch), Path(scratch), lambda _: None)
                checks += [Check(code.subject, partial(rights, context), code.fix), code]
            checks += issues if tracked(vigne).tracker == forge else []
        return list({finding.text: finding for finding in await run_all(checks)}.values())
