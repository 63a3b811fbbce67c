"""The whole file, as a vignes.yaml and a list of what that lacks."""

import io
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from pinard_core.config.document import Document
from pinard_core.config_files import repository
from pinard_core.config_files.repository import Origin
from pinard_core.config_files.starter import HEADING
from pinard_core.features.importing.orchestrator import reactions
from pinard_core.features.importing.orchestrator.source import Part, given
from pinard_core.model.errors import ConfigError
from pinard_core.model.limits import CONFIG_BYTES
from pinard_core.model.names import slug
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

_MOST_PROJECTS = 200
# Any of these at the top marks the form that lies in one repository, and describes only that.
_OF_A_PROJECT = {
    *("repo", "scm", "tracker", "defaultBranch", "sessionPrefix", "runtime", "workspace"),
    *("agent", "agentConfig", "worker", "agentRules", "agentRulesFile", "postCreate", "symlinks", "env"),
    *("orchestrator", "orchestratorRules"),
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
    repo, remote = project.text("repo"), repository.of_folder(folder, hosts)
    if pasted := repository.read(repo, hosts):
        repo, remote = pasted.repo, pasted
    elif remote and repo.lower() not in ("", remote.repo.lower()):
        remote = None
    repo = repo or (remote.repo if remote and (named or remote.scm) else "")
    scm = named or (remote and remote.scm) or (tracker if tracker in repository.FORGES else "github")
    found = {"repo": repo, "scm": scm} if repo else {}
    if repo and not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", repo):
        project.note(
            "repo", "This is not OWNER/NAME, so work is merged on this machine. Set `repo` and `scm`."
        )
        found = {}
    elif scm not in repository.FORGES:
        scm_keys.note("plugin", "Pinard has no such forge, so work is merged on this machine.")
        found = {}
    elif repo:
        # A name with no dot is an alias for SSH.
        seen = remote.host if remote and "." in remote.host else ""
        host = re.sub(r"[^/]*@", "", host) or seen or repository.USUAL_HOSTS[scm]
        if not repository.same_host(hosts.setdefault(scm, host), host):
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


class Converted(NamedTuple):
    text: str
    # For .env.
    variables: dict[str, str]
    left_behind: list[str]


def convert(path: Path, env: Mapping[str, str]) -> Converted:
    """Convert the file. Raises one ConfigError that lists every mistake."""
    top = Part.top(document := Document(path))
    top.drop("$schema")
    top.drop("plugins", "Its plugins do not run in Pinard.")
    rules = reactions.Converter()
    shared = plugins(top.part("defaults")) | rules.settings(top)
    targets, variables = reactions.convert(top, env)
    hosts: dict[str, str] = {}
    vignes = _vignes(top, rules, hosts)
    document.raise_mistakes()
    if not vignes:
        raise ConfigError(f"{path} has no `projects`. Name the agent-orchestrator.yaml that lists them.")
    servers = {k: v for scm, host in hosts.items() for k, v in Origin(scm, host, "").host_setting.items()}
    left = top.left_behind()
    settings = given(**servers, **shared, vignes=vignes, notifiers=targets)
    remarks = "".join(f"#   {line}\n" for line in left)
    tail = f"\n# Not carried over from Agent Orchestrator's file:\n{remarks}" if left else ""
    return Converted(f"{HEADING}\n\n{_dumped(settings)}{tail}", variables, left)


def _vignes(top: Part, rules: reactions.Converter, hosts: dict[str, str]) -> dict[str, Any]:
    if "projects" not in top.names and _OF_A_PROJECT & set(top.names):
        return {slug(top.document.path.parent.name): vigne(top, top.text("path") or ".", hosts)}
    section = top.part("projects")
    if len(section.names) > _MOST_PROJECTS:
        raise ConfigError(f"{top.document.path} has over {_MOST_PROJECTS} projects, which is the limit.")
    vignes: dict[str, Any] = {}
    for id in section.names:
        project, name = section.part(id), slug(id)
        if not (path := project.text("path")):
            project.refuse("path", "This key is required. Add it.")
        elif name in vignes:
            section.refuse(id, f"This and another project would both be named {name}. Rename one.")
        else:
            vignes[name] = vigne(project, path, hosts) | rules.settings(project)
            if name != id:
                section.note(id, f"A vigne cannot have this name, so it is {name}.")
    return vignes


def _dumped(settings: dict[str, Any]) -> str:
    yaml = YAML()
    yaml.width = CONFIG_BYTES
    yaml.indent(mapping=2, sequence=4, offset=2)
    # Text of several lines stays so.
    walk_tree(settings)
    yaml.dump(settings, stream := io.StringIO())
    return stream.getvalue()
