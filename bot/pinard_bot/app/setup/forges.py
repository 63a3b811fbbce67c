"""From no token to a forge that Pinard can use."""

from functools import partial

from pinard_bot.app.setup import asking
from pinard_core.app.doctor import access
from pinard_core.client.output import say
from pinard_core.config.schema import Config
from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.loader import load
from pinard_core.config_files.origin import FORGES
from pinard_core.model.errors import ConfigError


def configuration(vignoble: Vignoble, forge: str) -> tuple[Config, list[str]]:
    """With the forge's repositories. Credentials that no project can try are not asked for."""
    config = load(vignoble)
    if not (names := access.projects_on(config, forge)):
        raise ConfigError(
            f"No project in vignes.yaml is on {FORGES[forge]}. Add one with `pinard add vigne`, or run "
            "these with your own names, and then this again:\n"
            f"  pinard config set vignes.{(name := next(iter(config.vignes), 'NAME'))}.repo OWNER/NAME\n"
            f"  pinard config set vignes.{name}.scm {forge}\n"
            f"  pinard config set {forge}_host HOST    # only for a server of your own"
        )
    vignes = (config.vignes[name] for name in names)
    return config, list(
        dict.fromkeys(v.repo if v.scm == forge else v.tracker_project or v.repo for v in vignes)
    )


def connect(vignoble: Vignoble, config: Config, forge: str, ask: asking.Ask, rights: access.Rights) -> None:
    examine = partial(access.examine, vignoble, config, forge, rights)
    if not asking.restart(asking.obtain(vignoble, ask, examine)):
        say("Start Pinard with `pinard up`.")
    if not any(forge in person.accounts for person in config.people.values()):
        say(
            f"Issues and comments from {FORGES[forge]} wait for an Accept until their author is known. Add "
            f"each person to vignes.yaml, as in `people: {{lead: {{role: approver, {forge}: USER}}}}`."
        )
