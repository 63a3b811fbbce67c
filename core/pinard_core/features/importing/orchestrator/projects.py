"""Its projects, as vignes."""

import os
import re
from pathlib import Path
from typing import Any

from pinard_core.config_files import origin
from pinard_core.features.importing.orchestrator.source import Part, given
from pinard_core.plugins import registry

_PERMISSIONS = {
    "permissionless": "auto",
    "skip": "auto",
    "auto-edit": "auto-edit",
    "default": "ask",
    "suggest": "ask",
}
_UNUSED = {
    "name": "A vigne has one name, its key.",
    "sessionPrefix": "Sessions are named after their vigne.",
    "env": "Put these variables in .env, and list their names in `pass_env`.",
}


def plugins(section: Part) -> dict[str, Any]:
    """What `defaults` and a project may both choose."""
    agents, advice = registry.names("agent"), "Add any other ACP agent under `agents`."
    usual = section.choice("agent", agents, advice)
    return given(
        agent=section.part("worker").choice("agent", agents, advice) or usual,
        runtime=section.choice("runtime", registry.names("runtime")),
        workspace=section.choice("workspace", registry.names("workspace")),
    )


def vigne(project: Part, path: str, hosts: dict[str, str]) -> dict[str, Any]:
    """Adds its forge's host to `hosts`."""
    folder = project.document.path.parent / os.path.expanduser(path)  # noqa: PTH111 (Path's may raise)
    for name, why in _UNUSED.items():
        project.drop(name, why)
    return given(
        path=path if path.startswith("~") else os.path.abspath(folder),  # noqa: PTH100
        **_forge(project, folder, hosts),
        default_branch=project.text("defaultBranch"),
        **plugins(project),
        **_agent(project.part("agentConfig")) | _agent(project.part("worker").part("agentConfig")),
        symlinks=project.texts("symlinks"),
        post_create=project.texts("postCreate"),
        agent_rules=project.text("agentRules"),
        agent_rules_file=_rules_file(project, folder),
    )


def _agent(section: Part) -> dict[str, Any]:
    mode = section.choice("permissions", _PERMISSIONS)
    return given(model=section.text("model"), permissions=_PERMISSIONS.get(mode))


def _rules_file(project: Part, folder: Path) -> str:
    name = project.text("agentRulesFile")
    if name and os.path.isdir(folder) and not os.path.isfile(folder / os.path.expanduser(name)):  # noqa: PTH111, PTH112, PTH113
        project.note("agentRulesFile", "There is no such file. Make it, then set `agent_rules_file`.")
        return ""
    return name


def _forge(project: Part, folder: Path, hosts: dict[str, str]) -> dict[str, str]:
    scm_keys, tracker_keys = project.part("scm"), project.part("tracker")
    scm_keys.drop("webhook", "Turn on `webhooks`, and give the forge Pinard's address and a secret.")
    named = scm_keys.text("plugin").lower()
    tracker = tracker_keys.choice("plugin", registry.names("tracker"))
    host = scm_keys.text("host") or tracker_keys.text("host")
    repo, remote = project.text("repo"), origin.of_folder(folder, hosts)
    if pasted := origin.read(repo, hosts):
        repo, remote = pasted.repo, pasted
    elif remote and repo.lower() not in ("", remote.repo.lower()):
        remote = None
    repo = repo or (remote.repo if remote and (named or remote.scm) else "")
    scm = named or (remote and remote.scm) or (tracker if tracker in origin.FORGES else "github")
    found = {"repo": repo, "scm": scm} if repo else {}
    if repo and not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", repo):
        project.note(
            "repo", "This is not OWNER/NAME, so work is merged on this machine. Set `repo` and `scm`."
        )
        found = {}
    elif scm not in origin.FORGES:
        scm_keys.note("plugin", "Pinard has no such forge, so work is merged on this machine.")
        found = {}
    elif repo:
        # A name with no dot is an alias for SSH.
        seen = remote.host if remote and "." in remote.host else ""
        host = re.sub(r"[^/]*@", "", host) or seen or origin.USUAL_HOSTS[scm]
        if not origin.same_host(hosts.setdefault(scm, host), host):
            project.note(
                "repo", f"A vignoble has one {scm}_host, so this project's work is merged on this machine."
            )
            found = {}
    return found | _tracker(tracker_keys, tracker, found.get("scm", ""))


def _tracker(keys: Part, tracker: str, scm: str) -> dict[str, str]:
    if tracker == "linear":
        if re.fullmatch(r"[A-Z][A-Z0-9]{0,9}", team := keys.text("teamId")):
            return {"tracker": tracker, "tracker_project": team}
        keys.note("teamId", "Set `tracker: linear`, and `tracker_project` to the team's key, such as ENG.")
    elif tracker not in ("", scm):
        keys.note("plugin", "For issues on another forge, set `tracker` and `tracker_project`.")
    return {}
