"""Set-up and test commands for a project with a package.json."""

import re
from collections.abc import Iterator

from pinard_core.app.projects.project import CI_FILES, Candidate, Project, table

READS = ("package.json",)

_SIGNS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
    "pnpm-workspace.yaml": "pnpm",
    ".yarnrc.yml": "yarn",
}
# `test` often lints too, or wants a browser. These run only the tests.
_OTHER_SCRIPTS = r"test[:-](ci|unit|node|run|only)|tests-only|unit|unit[:-]?tests?"
_WATCHES = r"--watch(All)?(\s|$)|\b(vitest (dev|watch)|ng test)\b"


def candidates(project: Project) -> Iterator[Candidate]:
    if "package.json" not in project.names or not project.needs("node", "so package.json is left out"):
        return
    manager, version = _manager(project)
    modern_yarn = manager == "yarn" and (version[:2] != "1." if version else ".yarnrc.yml" in project.names)
    tests = tuple(_test_commands(project, manager))
    package = "@yarnpkg/cli-dist" if modern_yarn else manager
    # `.venv/bin` is on the PATH, so the agent and the project's scripts find this copy too.
    fetch = f"npm install --global --prefix .venv {package}" + (f"@{version}" if version else "")
    installs = _installs(project, manager, modern_yarn)
    if manager in project.tools:
        yield from (Candidate((install,), tests) for install in installs)
    if project.needs("npm", "so package.json may be left out") and manager != "npm":
        project.needs(manager, "so each workspace gets a copy of its own")
        yield from (Candidate((fetch, install), tests) for install in installs)


def _manager(project: Project) -> tuple[str, str]:
    """Its name, and the version if the project names one."""
    package = project.data("package.json")
    if named := re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(package.get("packageManager"))):
        return named[1], named[2]
    if found := next((manager for name, manager in _SIGNS.items() if name in project.names), ""):
        return found, ""
    used = re.search(r"\b(pnpm|yarn) (install|run|test)\b", project.text("package.json", *CI_FILES))
    return used[1] if used else "npm", ""


def _installs(project: Project, manager: str, modern_yarn: bool) -> list[str]:
    """The exact one first. None writes a lock file, which would be a change that the agent did not make."""
    if manager == "npm":
        locked = ["npm ci"] if project.names & {"package-lock.json", "npm-shrinkwrap.json"} else []
        loose = "npm install --no-save"
        return [*locked, loose, f"{loose} --legacy-peer-deps --ignore-scripts"]
    has_lock = ("pnpm-lock.yaml" if manager == "pnpm" else "yarn.lock") in project.names
    if modern_yarn:
        return ["yarn install --immutable" if has_lock else "yarn install"]
    loose = f"{manager} install --no-lockfile"
    return [
        *([f"{manager} install --frozen-lockfile"] if has_lock else []),
        loose,
        f"{loose} --ignore-scripts",
    ]


def _test_commands(project: Project, manager: str) -> Iterator[str]:
    package = project.data("package.json")
    scripts = {name: text for name, text in table(package, "scripts").items() if isinstance(text, str)}
    names = [name for name in ("test", *scripts) if name in scripts and _runs_tests(name, scripts[name])]
    commands = [
        # Without CI, react-scripts waits for a key.
        ("CI=true " if "react-scripts" in scripts[name] else "")
        + (f"{manager} test" if name == "test" else f"{manager} run {name}")
        for name in dict.fromkeys(names)
    ]
    if not commands and project.matching("*.test.*", "*.spec.*", "*/test/*", "*/tests/*"):
        if manager == "pnpm" and "pnpm-workspace.yaml" in project.names:
            commands = ["pnpm --recursive test"]
        elif "workspaces" in package:
            commands = ["npm test --workspaces --if-present"]
    for command in commands:
        yield command
        if "build" in scripts:
            # Not in the set-up, or tests that import the build would not see the change.
            yield f"{manager} run build && {command}"


def _runs_tests(name: str, script: str) -> bool:
    placeholder = re.fullmatch(r"\s*(echo [^&;|]*(&& exit \d)?|exit \d|true)?\s*", script)
    named = name == "test" or re.fullmatch(_OTHER_SCRIPTS, name)
    return bool(named and not placeholder and not re.search(_WATCHES, script))
