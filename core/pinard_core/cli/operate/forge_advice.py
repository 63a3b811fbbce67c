"""What is left for a person to do before a vigne can use its forge."""

from collections.abc import Iterable

from pinard_core.config.vignoble import Vignoble
from pinard_core.config_files.origin import FORGES, Origin, token_variable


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
