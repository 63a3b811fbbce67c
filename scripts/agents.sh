# shellcheck shell=bash
# Installs the real agents under .tools/ and cuts them off from the network. Sourced after setup.sh.

TOOLS=$ROOT/.tools
NPM_AGENTS=(
    @agentclientprotocol/claude-agent-acp@0.101.0
)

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
        say "Installing Node.js in $TOOLS/node"
        micromamba create --quiet --yes --prefix "$TOOLS/node" --channel conda-forge 'nodejs=24' >&2
        node=$TOOLS/node/bin/node
    else
        die "The agents need Node.js 22 or later. Install it, or micromamba, then try again."
    fi
    mkdir -p "$TOOLS/bin"
    ln -sf "$node" "$TOOLS/bin/node"
}

ensure_agents() {
    local prefix=$TOOLS/agents node_bin
    ensure_node
    [ "$(cat "$prefix/.stamp" 2>/dev/null)" != "${NPM_AGENTS[*]}" ] || return 0
    say "Installing ${NPM_AGENTS[*]} in $prefix"
    node_bin=$(dirname "$(readlink "$TOOLS/bin/node")")
    # Some agents' install scripts start the agent, which would call home.
    PATH=$node_bin:$PATH npm install --prefix "$prefix" --ignore-scripts --no-package-lock \
        --no-audit --no-fund --loglevel error "${NPM_AGENTS[@]}" >&2
    echo "${NPM_AGENTS[*]}" >"$prefix/.stamp"
}

set_up_agents() {
    [ "$(uname)" = Linux ] || die "The real agents run in a network namespace, which needs Linux."
    ensure_programs unshare:util-linux ip:iproute2
    loopback_only true ||
        die "Could not make a network namespace. Run as root, or allow unprivileged user namespaces."
    ensure_agents
}

loopback_only() {
    local flags=(--net)
    [ "$(id -u)" = 0 ] || flags+=(--map-root-user)
    unshare "${flags[@]}" sh -c 'ip link set lo up && exec "$@"' sh "$@"
}
