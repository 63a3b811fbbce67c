# shellcheck shell=bash
# The set-up that the scripts share. Sourced; written for bash 3.2, which macOS ships.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
VENV=$ROOT/.venv
# Debian puts nats-server and ip in /usr/sbin, which is only on root's PATH.
export PATH=$VENV/bin:$PATH:/usr/sbin

say() { printf '%s\n' "$*" >&2; }
die() { say "$*"; exit 1; }
have() { command -v "$1" >/dev/null; }

apt_install() {
    local as=""
    if [ "$(id -u)" != 0 ]; then
        sudo -n true 2>/dev/null ||
            die "Run this, then try again:  sudo apt-get update && sudo apt-get install -y $*"
        as="sudo -n"
    fi
    say "Installing $*"
    # One unreachable source fails the update, though the packages may come from another.
    $as apt-get update -qq >&2 || true
    $as env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >&2
}

# Each argument is PROGRAM, or PROGRAM:PACKAGE where the names differ.
ensure_programs() {
    local wanted missing=()
    for wanted in "$@"; do
        have "${wanted%:*}" || missing+=("${wanted#*:}")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    if have apt-get; then
        apt_install "${missing[@]}"
    elif have brew; then
        brew install "${missing[@]}" >&2
    else
        die "Install these with your package manager, then try again: ${missing[*]}"
    fi
}

# Older ones have faults that keep `listen` closed.
is_current_nats() {
    [[ $("$1" --version 2>/dev/null) =~ ([0-9]+)\.([0-9]+)\.([0-9]+) ]] &&
        ((BASH_REMATCH[1] * 1000000 + BASH_REMATCH[2] * 1000 + BASH_REMATCH[3] >= 2012005))
}

# Releases of Debian and Ubuntu keep an old server, so this unpacks the next release's into a folder.
# It comes from this machine's own mirror, checked by the same keys. It needs no root, and changes no package.
unpack_next_nats() (
    source /etc/os-release
    case $ID in
        debian) suite="forky main" ;;
        ubuntu) suite="devel universe" ;;
        *) exit 1 ;;
    esac
    scratch=$(mktemp -d) || exit
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$scratch/lists/partial" "$1" || exit
    # shellcheck disable=SC2016
    apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $VERSION_CODENAME" "Component: main" |
        sort -u | sed "s|.*|deb [signed-by=/usr/share/keyrings/$ID-archive-keyring.gpg] & $suite|" >"$scratch/next.list"
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/next.list" -o Dir::Etc::SourceParts=- -o Acquire::Languages=none
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::Cache=$scratch" -o "APT::Sandbox::User=$(id -un)")
    say "Installing nats-server in $1"
    "${apt[@]}" update >&2 || true
    (cd "$scratch" && "${apt[@]}" download "nats-server" >&2 && dpkg-deb -x nats-server_*.deb .) || exit
    program=$(find "$scratch/usr" -type f -path '*bin/nats-server')
    is_current_nats "$program" && install "$program" "$1/nats-server"
)

install_nats() {
    if have brew; then
        # This also upgrades one that is out of date.
        brew install nats-server >&2
    else
        have apt-get && unpack_next_nats "$1"
    fi
}

ensure_nats() {
    is_current_nats nats-server || install_nats "$VENV/bin" || ensure_programs nats-server
    hash -r
}

find_python() {
    local name
    for name in python3 python3.14 python3.13 python3.12 python3.11; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    die "Pinard needs Python 3.11 or later. Install it (on macOS: brew install python), then try again."
}

make_venv() {
    local python
    python=$(find_python)
    # Debian and Ubuntu ship this part of Python separately.
    if ! "$python" -c 'import ensurepip' 2>/dev/null && have apt-get; then
        apt_install "$("$python" -c 'import sys; print("python3.%d-venv" % sys.version_info[1])')"
    fi
    "$python" -m venv "$VENV"
}

pip_install() {
    "$VENV/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
}

# uv is much quicker, but only pip knows of a mirror that is named in pip's own settings.
install_packages() {
    [ -x "$VENV/bin/uv" ] || pip_install "$(grep -o '^uv==[^ ]*' "$ROOT/requirements.lock")"
    "$VENV/bin/uv" pip install --quiet --compile-bytecode --python "$VENV/bin/python" "$@" || pip_install "$@"
}

ensure_venv() {
    local stamp
    stamp=$(cat "$ROOT/requirements.lock" "$ROOT/pyproject.toml" | cksum)
    if [ ! -x "$VENV/bin/python" ]; then
        make_venv
    elif [ "$(cat "$VENV/.stamp" 2>/dev/null)" = "$stamp" ]; then
        return
    fi
    say "Installing Pinard and its requirements in $VENV"
    install_packages -r "$ROOT/requirements.lock"
    install_packages --no-deps -e "$ROOT"
    echo "$stamp" >"$VENV/.stamp"
}

set_up() {
    ensure_programs git tmux
    ensure_venv
    ensure_nats
}
