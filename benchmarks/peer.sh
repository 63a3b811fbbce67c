#!/usr/bin/env bash
# `peer.sh COMMAND...`: install the peer under .tools/, then run the command with no network but loopback.
set -euo pipefail
# shellcheck source=scripts/setup.sh
. "$(dirname "$0")/../scripts/setup.sh"
# shellcheck source=scripts/agents.sh
. "$ROOT/scripts/agents.sh"

PEER=cli-agent-orchestrator==2.5.4
prefix=$TOOLS/peer

[ "$(uname)" = Linux ] || die "The peer runs in a network namespace, which needs Linux."
ensure_programs unshare:util-linux ip:iproute2
loopback_only true || die "Could not make a network namespace. Run as root, or allow unprivileged user namespaces."
if ! is_stamped "$prefix" "$PEER"; then
    say "Installing $PEER in $prefix"
    uv venv --quiet --clear --python "$VENV/bin/python" "$prefix"
    uv pip install --quiet --compile-bytecode --python "$prefix/bin/python" "$PEER" ||
        "$VENV/bin/python" -m pip --python "$prefix/bin/python" install --quiet "$PEER"
    echo "$PEER" >"$prefix/.stamp"
fi
export PINARD_PEER_SERVER=$prefix/bin/cao-server
loopback_only "$@"
