"""Each vigne's repository, forge and tracker, and a forge's credentials before they are stored."""

import asyncio
import contextlib
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from pinard_core.app.doctor import forges
from pinard_core.app.doctor.checks import Check, run_all
from pinard_core.config.schema import Config
from pinard_core.config.trackers import for_tracker, tracked
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.repository import inspect
from pinard_core.git.runner import Git, GitError
from pinard_core.model.health import Finding, failed, ok, warning
from pinard_core.model.text import Redactor, plural
from pinard_core.plugins import registry
from pinard_core.plugins.protocols.scm import Scm, ScmContext, fresh_git_env
from pinard_core.sandbox.environment import git_environment, git_secrets

_FIX = "Check its `path` and `repo` in vignes.yaml, and the network."
_TRACKER_FIX = "Check its `tracker` and `tracker_project` in vignes.yaml, and the network."
_PUSH_FIX = "Give Pinard's account, or this machine's SSH key, the right to push there, or correct `origin`."
Rights = Callable[[ScmContext], Awaitable[list[Finding]]]


def checks(vignoble: Vignoble, config: Config) -> list[Check]:
    found = []
    for name, vigne in config.vignes.items():
        found.append(Check(f"Project {name}", partial(_examine, vignoble, config, name), _FIX))
        if tracked(vigne).apart:
            found.append(Check(f"Issues of {name}", partial(_issues, vignoble, config, name), _TRACKER_FIX))
    return found


async def _examine(vignoble: Vignoble, config: Config, name: str) -> list[Finding]:
    vigne, subject = config.vignes[name], f"Project {name}"
    await asyncio.to_thread(inspect, vigne.path)
    with _context(vignoble, config, name) as context:
        scm = registry.load("scm", vigne.scm, config.plugins)(context)
        try:
            found = [ok(subject, await scm.examine())]
            if url := await scm.push_url():
                git = Git(vigne.path, git_environment(vignoble.env))
                found.append(await _push(subject, git, scm, url, vigne.branch_of("doctor")))
            return found
        finally:
            await scm.close()


async def _issues(vignoble: Vignoble, config: Config, name: str) -> list[Finding]:
    subject, place = f"Issues of {name}", tracked(config.vignes[name])
    with _context(vignoble, for_tracker(config, name), name) as context:
        tracker = registry.load("tracker", place.tracker, config.plugins)(context)
        try:
            account, count = await tracker.account(), plural(len(await tracker.assigned()), "open issue")
        finally:
            await tracker.close()
    found = [ok(subject, f"On {place.tracker}, {account} is assigned {count} of {place.project}.")]
    if not any(place.tracker in person.accounts for person in config.people.values()):
        text = f"Nobody under `people` has a {place.tracker} account, so every issue waits as an ask."
        found.append(warning(subject, text, "Add each person's account in vignes.yaml."))
    return found


@contextlib.contextmanager
def _context(vignoble: Vignoble, config: Config, name: str) -> Iterator[ScmContext]:
    # A folder of its own, so that the plugin leaves the running daemon's files alone.
    with tempfile.TemporaryDirectory(prefix="pinard-doctor-") as scratch:
        yield ScmContext(config, name, vignoble.env, Path(scratch), Path(scratch), lambda _: None)


async def _push(subject: str, git: Git, scm: Scm, url: str, branch: str) -> Finding:
    access = await fresh_git_env(scm, url)
    try:
        # A dry run is let in or refused as a push is, and sends nothing.
        await git.with_env(**access)("push", "--dry-run", "--", url, f"+HEAD:refs/heads/{branch}")
    except GitError as error:
        said = Redactor(git_secrets(access))(error.words)
        return failed(subject, f"git cannot push to {url}:\n{said}", _PUSH_FIX)
    return ok(subject, f"git can push to {url}.")


def projects_on(config: Config, forge: str) -> list[str]:
    return [name for name, vigne in config.vignes.items() if forge in (vigne.scm, vigne.tracker)]


async def try_credentials(
    vignoble: Vignoble, config: Config, forge: str, rights: Rights, env: Mapping[str, str]
) -> list[Finding]:
    """Check the forge with `env` in place of the vignoble's variables. A repeated finding is given once."""
    vars(trial := Vignoble(vignoble.root))["env"] = dict(env)
    wanted = []
    with tempfile.TemporaryDirectory(prefix="pinard-setup-") as scratch:
        for name in projects_on(config, forge):
            vigne = config.vignes[name]
            code, *issues = forges.checks(trial, config.but(vignes={name: vigne}))
            if vigne.scm == forge:
                context = ScmContext(config, name, trial.env, Path(scratch), Path(scratch), lambda _: None)
                wanted += [Check(code.subject, partial(rights, context), code.fix), code]
            wanted += issues if tracked(vigne).tracker == forge else []
        return list({finding.text: finding for finding in await run_all(wanted)}.values())
