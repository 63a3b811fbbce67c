# shellcheck shell=bash
# Installs the real agents and Gitea under .tools/ and cuts them off from the network. Sourced after setup.sh.

TOOLS=$ROOT/.tools
NPM_AGENTS=(
    @agentclientprotocol/claude-agent-acp@0.101.0
    @agentclientprotocol/codex-acp@2.13.0
    @earendil-works/pi-coding-agent@1.10.0
    @google/gemini-cli@0.72.0
    @moonshot-ai/kimi-code@2.1.0
    @xai-official/grok@1.0.41
    opencode-ai@1.19.5
)
# Aider pins each of its own requirements.
AIDER=aider-chat==0.86.2
GITEA=gitea=1.25.5

is_stamped() { [ "$(cat "$1/.stamp" 2>/dev/null)" = "$2" ]; }

link_tool() {
    mkdir -p "$TOOLS/bin"
    ln -sf "$2" "$TOOLS/bin/$1"
}

from_conda() {
    say "Installing $2 in $1"
    micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2" >&2
}

is_new_node() { "$1" -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; }

# Leaves Node at .tools/bin/node, where the tests look for it.
ensure_node() {
    local node
    if is_new_node "$TOOLS/bin/node"; then
        return
    elif is_new_node node; then
        # A version manager's shim would not work under the agents' scratch HOME.
        node=$(node -p process.execPath)
    elif have micromamba; then
        from_conda "$TOOLS/node" nodejs=24
        node=$TOOLS/node/bin/node
    else
        die "The agents need Node.js 22 or later. Install it, or micromamba, then try again."
    fi
    link_tool node "$node"
}

# Runs a package's own post-install script, with no network and away from the user's home.
finish_install() {
    local script=$TOOLS/agents/node_modules/$1 home=$TOOLS/agents/home
    mkdir -p "$home"
    (cd "$home" && loopback_only env -i HOME="$home" PATH="$TOOLS/bin:/usr/bin:/bin" node "$script" >&2)
}

ensure_npm_agents() {
    local prefix=$TOOLS/agents node_bin
    ensure_node
    ! is_stamped "$prefix" "${NPM_AGENTS[*]}" || return 0
    say "Installing ${NPM_AGENTS[*]} in $prefix"
    node_bin=$(dirname "$(readlink "$TOOLS/bin/node")")
    # Some agents' install scripts start the agent, which would call home.
    PATH=$node_bin:$PATH npm install --prefix "$prefix" --ignore-scripts --no-package-lock \
        --no-audit --no-fund --loglevel error "${NPM_AGENTS[@]}" >&2
    finish_install opencode-ai/postinstall.mjs
    echo "${NPM_AGENTS[*]}" >"$prefix/.stamp"
}

ensure_aider() {
    local prefix=$TOOLS/aider
    ! is_stamped "$prefix" "$AIDER" || return 0
    say "Installing $AIDER in $prefix"
    uv venv --quiet --clear --python '>=3.10,<3.13' "$prefix"
    uv pip install --quiet --python "$prefix/bin/python" "$AIDER" ||
        "$VENV/bin/python" -m pip --python "$prefix/bin/python" install --quiet "$AIDER"
    echo "$AIDER" >"$prefix/.stamp"
}

ensure_gitea() {
    local prefix=$TOOLS/gitea
    ! is_stamped "$prefix" "$GITEA" || return 0
    have micromamba || die "Gitea comes from conda-forge. Install micromamba, then try again."
    from_conda "$prefix" "$GITEA"
    link_tool gitea "$prefix/bin/gitea"
    echo "$GITEA" >"$prefix/.stamp"
}

set_up_agents() {
    [ "$(uname)" = Linux ] || die "The real agents run in a network namespace, which needs Linux."
    ensure_programs unshare:util-linux ip:iproute2
    loopback_only true ||
        die "Could not make a network namespace. Run as root, or allow unprivileged user namespaces."
    ensure_npm_agents
    ensure_aider
    ensure_gitea
}

loopback_only() {
    local flags=(--net)
    [ "$(id -u)" = 0 ] || flags+=(--map-root-user)
    unshare "${flags[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
