"""The whole file, as a vignes.yaml and a list of what that lacks."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import walk_tree

from pinard_core.config.document import Document
from pinard_core.config_files.origin import Origin
from pinard_core.config_files.starter import HEADING
from pinard_core.features.importing.orchestrator import notifiers, projects, reactions
from pinard_core.features.importing.orchestrator.source import Part, given
from pinard_core.model.errors import ConfigError
from pinard_core.model.limits import CONFIG_BYTES
from pinard_core.model.names import slug

_MOST_PROJECTS = 200
# Any of these at the top marks the form that lies in one repository, and describes only that.
_OF_A_PROJECT = {
    *("repo", "scm", "tracker", "defaultBranch", "sessionPrefix", "runtime", "workspace"),
    *("agent", "agentConfig", "worker", "agentRules", "agentRulesFile", "postCreate", "symlinks", "env"),
    *("orchestrator", "orchestratorRules"),
}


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
    shared = projects.plugins(top.part("defaults")) | rules.settings(top)
    targets, variables = notifiers.convert(top, env)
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
        return {slug(top.document.path.parent.name): projects.vigne(top, top.text("path") or ".", hosts)}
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
            vignes[name] = projects.vigne(project, path, hosts) | rules.settings(project)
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
