"""What the user's compilers and package managers need in a sandbox, without the credentials beside them."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urlsplit

from pinard_core.config.sandbox import without_credentials
from pinard_core.sandbox.description import Sandbox

# How long a connection to an unlisted host waits for a person.
HOLD_SECONDS = 120

# The variable that moves a tool's folder, its usual place in the home, and the parts of it that are shown.
_INSTALLED: tuple[tuple[str, ...], ...] = (
    ("PYENV_ROOT", ".pyenv", "."),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "."),
    ("UV_TOOL_DIR", ".local/share/uv/tools", "."),
    ("PIPX_HOME", ".local/share/pipx", "venvs", "shared"),
    ("PIPX_HOME", ".local/pipx", "venvs", "shared"),
    ("POETRY_HOME", ".local/share/pypoetry", "venv"),
    ("NVM_DIR", ".nvm", "versions", "alias", "nvm.sh"),
    ("FNM_DIR", ".local/share/fnm", "node-versions", "aliases"),
    ("VOLTA_HOME", ".volta", "bin", "tools"),
    ("RUSTUP_HOME", ".rustup", "."),
    ("GOROOT", "sdk/go", "."),
    ("JAVA_HOME", ".jdks", "."),
    ("SDKMAN_DIR", ".sdkman", "candidates"),
    ("RBENV_ROOT", ".rbenv", "."),
    ("MISE_DATA_DIR", ".local/share/mise", "."),
    ("ASDF_DATA_DIR", ".asdf", "."),
)
VARIABLES = tuple({row[0]: None for row in _INSTALLED})
# What a program in a `bin` needs of the folder above. With one of `_WHOLE` in it, that is a JDK, Go or Maven.
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "pyvenv.cfg")
_WHOLE = ("release", "pkg/tool", "boot")
# These are often only a link on the PATH, to where they were unpacked.
_LINKED = ("java", "go", "mvn", "gradle", "node")

# Downloads, by their place in the home. Java's also hold what was installed by hand, which nothing can fetch.
_JAVA_CACHES = (".m2/repository", ".m2/wrapper", ".gradle/caches/modules-2", ".gradle/wrapper")
_PNPM_STORE = ".local/share/pnpm/store"
_CACHES = (
    *(".cache/uv", ".cache/pip", ".npm/_cacache", ".cache/node/corepack", ".cache/pre-commit", _PNPM_STORE),
    *(".cargo/registry", "go/pkg/mod", *_JAVA_CACHES),
)
# What is deleted with a workspace, of the home that went with it.
REBUILDABLE = (".cache", ".npm", ".gradle", ".yarn", *_CACHES)

_SECTIONS = r"^\[(?:{})\b.*\n(?:(?!\[).*\n)*"
_PIP = r"^(?:\[.*|(?:(?:extra.)?index.url|find.links|trusted.host|cert)\b.*(?:\n[ \t]+\S.*)*)\n"
# For each file of settings, what is kept of it: where packages come from, and which versions are in use.
_KEPT = {
    ".npmrc": r"^(?:(?:@[\w.-]+:)?registry|cafile|strict-ssl|nodedir) *=.*\n",
    ".yarnrc": r"^registry .*\n",
    ".yarnrc.yml": r"^npmRegistryServer:.*\n",
    ".config/pip/pip.conf": _PIP,
    ".pip/pip.conf": _PIP,
    ".config/uv/uv.toml": r"^(?:\[.*|(?:name|url|default|explicit|index-url|native-tls) *=.*)\n",
    ".cargo/config.toml": _SECTIONS.format("source|registries"),
    ".config/go/env": r"^GO(?:PROXY|SUMDB|NOSUMDB|PRIVATE|TOOLCHAIN)=.*\n",
    ".m2/settings.xml": r"</?settings\b[^>]*>|<mirrors>(?s:.*?)</mirrors>",
    ".config/mise/config.toml": _SECTIONS.format("tools"),
    ".tool-versions": r"^.*\n",
}
# They would lead past the proxy, or out of the sandbox's own home.
_OUTSIDE_ONLY = re.compile(r"all_proxy|ALL_PROXY|XDG_\w+_HOME")
# A login shell takes its PATH from /etc/profile.
_PROFILE = '[ -z "$PINARD_PATH" ] || export PATH="$PINARD_PATH"\n'


def installed(env: Mapping[str, str], home: Path) -> Iterator[Path]:
    """The folders of version managers, and of whatever is on the PATH."""
    for variable, usual, *parts in _INSTALLED:
        yield from (home / env.get(variable, usual) / part for part in parts)
    for folder in env.get("PATH", "").split(os.pathsep):
        if folder.startswith("/"):
            yield from around(Path(folder))
            for link in filter(os.path.islink, (Path(folder, name) for name in _LINKED)):
                yield from around(Path(os.path.realpath(link)).parent)


def around(programs: Path) -> Iterator[Path]:
    """A folder of programs, and what they need beside it."""
    yield programs
    if programs.name == "bin":
        prefix = programs.parent
        whole = any(os.path.exists(prefix / sign) for sign in _WHOLE) and (prefix / "bin").is_dir()  # noqa: PTH110
        tool = whole and any((programs / name).exists() for name in ("java", "go", "mvn"))
        if os.path.exists(prefix / "conda-meta"):  # noqa: PTH110
            yield from (prefix / "ssl", prefix / "share")
        yield from [prefix] if tool else (prefix / name for name in _BESIDE_BIN)


def credentials(env: Mapping[str, str]) -> Iterator[Path]:
    """Files that lie within what `installed` shows, and can hold a token."""
    for folder in map(Path, env.get("PATH", "").split(os.pathsep)):
        yield folder.parent / "etc/npmrc"
    home = Path(env.get("HOME", "/"))
    yield from (home / env.get("NVM_DIR", ".nvm")).glob("versions/node/*/etc/npmrc")
    yield from (home / env.get("PYENV_ROOT", ".pyenv")).glob("versions/*/pip.conf")


def caches(sandbox: Sandbox) -> list[str]:
    """The user's caches that are laid under the sandbox's own."""
    wanted = (_CACHES if sandbox.warm else _JAVA_CACHES) if sandbox.overlays else ()
    return [name for name in wanted if (sandbox.home / name).is_dir()]


def settings(home: Path) -> dict[str, str]:
    """The text of the files that a sandbox's home starts with, by name."""
    files = {".profile": _PROFILE, ".zprofile": _PROFILE}
    # Left to choose, pnpm finds that it cannot link from the home, and puts its store in the workspace.
    files[".config/pnpm/rc"] = f"store-dir=~/{_PNPM_STORE}\n"
    files[".config/pnpm/config.yaml"] = f"storeDir: ~/{_PNPM_STORE}\n"
    for name, pattern in _KEPT.items():
        if (home / name).is_file():
            text = (home / name).read_text("utf-8-sig", "replace") + "\n"
            kept = "".join(re.findall(pattern, text, re.MULTILINE))
            files[name] = without_credentials(re.sub(r"(?m)^ *(?:token|secret-key) *=.*\n", "", kept))
    return files


def in_project(env: Mapping[str, str], checkout: Path) -> dict[str, str]:
    """With the checkout's own Python environment first, so that a bare `pytest` is that one's."""
    return {**env, "PATH": os.pathsep.join((str(checkout / ".venv/bin"), env.get("PATH") or os.defpath))}


def environment(sandbox: Sandbox, env: Mapping[str, str], proxy: str) -> dict[str, str]:
    """The variables inside: every tool goes through the proxy, and waits while a person is asked."""
    address, patience = urlsplit(proxy), str(HOLD_SECONDS + 10)
    java = (
        f"-D{scheme}.proxy{key}={value}"
        for scheme in ("http", "https")
        for key, value in (("Host", address.hostname), ("Port", address.port))
    )
    home = sandbox.home if sandbox.mounts else sandbox.own_home
    # Where `HOME` is another folder, tools must be told where the user's versions are.
    roots = {
        row[0]: str(sandbox.home / row[1]) for row in _INSTALLED if row[0] not in ("JAVA_HOME", "GOROOT")
    }
    proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "localhost,127.0.0.1,::1"}
    return {
        **({} if sandbox.mounts else {name: root for name, root in roots.items() if Path(root).is_dir()}),
        **{name: value for name, value in env.items() if not _OUTSIDE_ONLY.fullmatch(name)},
        **{spell(name): value for name, value in proxies.items() for spell in (str.lower, str.upper)},
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), proxy),
        "NODE_USE_ENV_PROXY": "1",
        "JAVA_TOOL_OPTIONS": " ".join([*java, f'"-Duser.home={home}"', env.get("JAVA_TOOL_OPTIONS", "")]),
        **dict.fromkeys(("PIP_DEFAULT_TIMEOUT", "UV_HTTP_TIMEOUT", "UV_HTTP_CONNECT_TIMEOUT"), patience),
        "CARGO_HTTP_TIMEOUT": patience,
        # The home and the workspace are mounted apart, so nothing can be linked between them.
        "UV_LINK_MODE": "copy",
        # A build tool's telemetry is not worth a person's click.
        **dict.fromkeys(("DO_NOT_TRACK", "NEXT_TELEMETRY_DISABLED"), "1"),
        "MISE_TRUSTED_CONFIG_PATHS": str(sandbox.workspace),
        "PINARD_PATH": env.get("PATH", ""),
    }
