"""Each project's set-up and tests, tried in a throw-away checkout as a session would run them."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from pinard_core.app.doctor.checks import SECONDS, Check, run_all
from pinard_core.app.projects.outcome import Outcome, evidence, summary
from pinard_core.app.projects.project import Candidate
from pinard_core.app.projects.trial import Trial, start_of
from pinard_core.config.schema import Config, Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.git.runner import Git
from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.sandbox.environment import git_environment
from pinard_core.sandbox.selftest import confines

_ALLOW = "Add the hosts that were refused to `network`, and run this again."
_MEND = "Mend `post_create` or `tests` in vignes.yaml."


@dataclass(frozen=True)
class TrialOptions:
    seconds: float
    # Whether to run a project's code where it was meant to be confined, and cannot be.
    unconfined: bool
    progress: Callable[[str], None]


async def examine(vignoble: Vignoble, config: Config, options: TrialOptions) -> list[Finding]:
    """Try each project, one at a time. Those that run on hosts are left out, as they need their tools."""
    found = []
    for name, vigne in config.vignes.items():
        if (vigne.post_create or vigne.tests.command) and not vigne.runs_on and vigne.path.is_dir():
            check = Check(f"Trial of {name}", partial(_try, vignoble, name, vigne, options), _MEND)
            # The trial keeps its own time. This is for the checkout around it.
            found += await run_all([check], options.seconds + 10 * SECONDS)
    return found


async def _try(vignoble: Vignoble, name: str, vigne: Vigne, options: TrialOptions) -> list[Finding]:
    subject, confined = f"Trial of {name}", await confines(vigne, vignoble.env)
    if not (confined or options.unconfined or not vigne.confinement):
        text = "Its set-up and tests were not run, since this machine cannot confine them."
        return [warning(subject, text, "`pinard doctor --unconfined` runs them, with all your rights.")]
    if not (commit := await start_of(Git(vigne.path, git_environment(vignoble.env)), vigne)):
        return [warning(subject, f"{vigne.default_branch} has no commit to try.", "Commit the project.")]
    options.progress(f"Trying the set-up and tests of {name}, for at most {options.seconds:g} s:")
    trial = Trial(vignoble, vigne, commit, confined, options.progress, options.seconds)
    candidate = Candidate(vigne.post_create, tuple(filter(None, [vigne.tests.command])))
    return judge(name, vigne, await trial.best_of([candidate]))


def judge(name: str, vigne: Vigne, outcome: Outcome) -> list[Finding]:
    subject, text = f"Trial of {name}", "\n".join(filter(None, [summary(outcome), evidence(outcome)]))

    def set_key(key: str, *values: str) -> str:
        return "Run: " + shlex.join(["pinard", "config", "set", f"vignes.{name}.{key}", json.dumps(values)])

    match outcome.verdict:
        case "passed":
            found = [ok(subject, text)]
        case "no_tests" if not vigne.tests.command:
            found = [ok(subject, "The set-up works. With no `tests`, there are no checks.")]
        case "timed_out":
            found = [warning(subject, text, "Give it longer, with --trial-seconds.")]
        case "failing":
            found = [warning(subject, text, "Mend them, or the checks of every change will fail too.")]
        case "no_tests":
            found = [warning(subject, f"`{outcome.tests}` finds no tests.", _MEND)]
        case _:
            found = [failed(subject, text, _ALLOW if outcome.refused else _MEND)]
    if outcome.refused:
        text = f"It asked for {', '.join(outcome.refused)}, which `network` does not list."
        found.append(
            warning(f"Network of {name}", text, set_key("network", *vigne.network, *outcome.refused))
        )
    if outcome.post_create != vigne.post_create:
        text = "The set-up changes committed files, which will count as the agent's work."
        found.append(warning(subject, text, set_key("post_create", *outcome.post_create)))
    if outcome.ignore:
        text = f"The trial left {', '.join(outcome.ignore)}, which will count as the agent's work."
        found.append(warning(subject, text, set_key("ignore", *vigne.ignore, *outcome.ignore)))
    return found
