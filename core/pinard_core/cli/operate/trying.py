"""What `init` and `add vigne` share: working out a project's set-up, and what is left for a person to do."""

import asyncio
import shlex
import signal
import sys
from collections.abc import Callable, Coroutine, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import click

from pinard_core.app.projects import reading
from pinard_core.app.projects.detection import detect
from pinard_core.app.projects.outcome import Outcome, evidence, summary
from pinard_core.app.projects.project import Candidate
from pinard_core.app.projects.trial import SECONDS, Trial, start_of
from pinard_core.client.output import say
from pinard_core.config.schema import Vigne
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.repository import FORGES, Origin, token_variable
from pinard_core.config_files.starter import Settings, project_lines
from pinard_core.git.runner import Git
from pinard_core.model.errors import PinardError
from pinard_core.sandbox.environment import git_environment, without_checkout
from pinard_core.sandbox.selftest import obstacle

T = TypeVar("T")
Verb = Callable[..., None]

_TASK = (
    "Work out how to install this project (a Python environment goes in .venv) and run its tests. "
    "Commit nothing. Answer with the post_create, tests and network lines for the vignes.yaml of Pinard."
)


@dataclass(frozen=True)
class Found:
    # Keys for the project in vignes.yaml.
    settings: Settings = field(default_factory=dict)
    # A guess that failed, for a person to mend. In force, it would stop every spawn.
    failed: Settings = field(default_factory=dict)


def trial_options(verb: Verb) -> Verb:
    options = (
        click.option("--no-trial", is_flag=True, help="Do not run the project's set-up and tests."),
        click.option("--unconfined", is_flag=True, help="Run them even where they cannot be confined."),
        click.option(
            "--trial-seconds",
            type=click.IntRange(min=1),
            default=SECONDS,
            show_default=True,
            metavar="N",
            help="The time that a project's trial may take.",
        ),
    )
    for option in reversed(options):
        verb = option(verb)
    return verb


def run_to_clean_end(work: Coroutine[Any, Any, T]) -> T:
    """Run it so that Ctrl-C, a closed terminal or a SIGTERM lets it clear up."""

    async def guarded() -> T:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    try:
        return asyncio.run(guarded())
    except asyncio.CancelledError:
        raise click.Abort from None


def work_out(home: Vignoble, vigne: Vigne, *, no_trial: bool, unconfined: bool, trial_seconds: int) -> Found:
    commit, candidates = asyncio.run(_detect(home, vigne))
    if not candidates:
        say("No tests were found, so there are no checks. Set `tests` in vignes.yaml to have some.")
        return Found()
    if not commit:
        return _untried(candidates[0], f"Its files are not committed to {vigne.default_branch} yet")
    if no_trial:
        return _untried(candidates[0], "As you asked", "`pinard doctor` tries it.")
    confined = bool(vigne.confinement)
    if vigne.confinement and (why_not := asyncio.run(obstacle(home.env))):
        confined = False
        say(why_not)
        if not (unconfined or _agrees("Run its set-up and tests anyway, with all your rights?")):
            advice = (
                "`pinard doctor --unconfined` tries it, and a spawn runs its set-up, with all your rights."
            )
            return _untried(candidates[0], "So", advice)
    how = "confined, " if confined else ""
    say(f"Trying the set-up and tests in a throw-away checkout, {how}for at most {trial_seconds} s:")
    trial = Trial(home, vigne.but(network=("open",)), commit, confined, say, trial_seconds)
    try:
        return _report(run_to_clean_end(trial.best_of(candidates)))
    except PinardError as error:
        say(f"The checkout could not be made: {error}")
        return _untried(candidates[0], "So", "`pinard doctor` tries it.")


async def _detect(home: Vignoble, vigne: Vigne) -> tuple[str, list[Candidate]]:
    """The candidates, and the commit that they are for. With none, they are for the user's own files."""
    git = Git(vigne.path, git_environment(without_checkout(home.env, vigne.path)))
    if commit := await start_of(git, vigne):
        candidates = detect(project := await reading.committed(git, commit))
    if not commit or not (candidates or project.notes):
        commit, candidates = "", detect(project := await reading.uncommitted(git))
    for note in project.notes:
        say(note)
    return commit, candidates


def _untried(
    candidate: Candidate, because: str, advice: str = "Commit them, then run `pinard doctor`."
) -> Found:
    settings = _settings(post_create=candidate.post_create, tests="".join(candidate.tests[:1]))
    say(f"{because}, this guess was not tried. {advice}\n{project_lines(settings)}")
    return Found(settings)


def _report(outcome: Outcome) -> Found:
    say("\n".join(filter(None, [summary(outcome), evidence(outcome)])))
    commands = _settings(post_create=outcome.post_create, tests=outcome.tests)
    settings = _settings(
        post_create=() if outcome.verdict == "setup_failed" else outcome.post_create,
        tests=outcome.tests if outcome.usable else "",
        network=outcome.reached,
        ignore=outcome.ignore,
    )
    if outcome.verdict == "failing":
        say("Until they pass, the checks of every change will fail too.")
    if settings:
        say(f"\nSo the project gets:\n{project_lines(settings)}")
    if outcome.verdict == "no_tests":
        return Found(settings)
    return Found(settings, {key: value for key, value in commands.items() if key not in settings})


def _settings(**values: str | tuple[str, ...]) -> Settings:
    return {key: value for key, value in values.items() if value}


def offer_agent(home: Vignoble, name: str, found: Found) -> None:
    """Once the project is in vignes.yaml, with no set-up that would stop a spawn."""
    if not found.failed:
        return
    there = ["--vignoble", str(home.root)]
    commands = [["daemon", "start", *there], ["spawn", *there, name, _TASK]]
    say("\nThe project has no checks until `tests` is set. An agent can work out the set-up for you.")
    if _agrees("Start Pinard, and ask one now?"):
        for words in commands:
            click.get_current_context().find_root().command.main(words, "pinard", standalone_mode=False)
    else:
        say("\n".join(f"  pinard {shlex.join(words)}" for words in commands))
    say(
        "`pinard attach SESSION` shows its answer. Paste that into vignes.yaml, and `pinard doctor` tries it."
    )


def _agrees(question: str) -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty() and click.confirm(question)


def unknown_forge(origin: Origin, vigne: str) -> str:
    return (
        f"The name {origin.host} does not tell which forge it is, so work is merged on this machine.\n"
        f"If it is Gitea or Forgejo, run these. For GitLab or GitHub, write gitlab or github for gitea.\n"
        f"  pinard config set gitea_host {origin.host}\n"
        f"  pinard config set vignes.{vigne}.repo {origin.repo}\n"
        f"  pinard config set vignes.{vigne}.scm gitea"
    )


def missing_tokens(vignoble: Vignoble, scms: Iterable[str]) -> list[str]:
    return [
        f"{FORGES[scm]} needs a token before the first spawn: {_how(vignoble, scm)}.\n"
        "To merge on this machine instead, with no token, remove `repo` and `scm` from vignes.yaml."
        for scm in dict.fromkeys(scms)
        if scm in FORGES and not any(vignoble.env.get(name, "").strip() for name in _variables(scm))
    ]


def _variables(scm: str) -> tuple[str, str]:
    return token_variable(scm), f"PINARD_{scm.upper()}_APP_KEY"


def _how(vignoble: Vignoble, scm: str) -> str:
    if scm == "gitea":
        return f"add {token_variable(scm)}=… to {vignoble.env_file}, and check it with `pinard doctor`"
    return f"run `pinard setup {scm}`, which leads you to one, and stores it as {token_variable(scm)}"
