# An ACP agent that does nothing itself. Each turn lasts until the test opens and closes the FIFO "$1".
while read -r line; do
    case $line in
        *'"method": "initialize"'*) result='{"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}' ;;
        *'"method": "session/prompt"'*)
            read -r _ <"$1"
            result='{"stopReason": "end_turn"}'
            ;;
        *'"id": '*) result='{"sessionId": "only"}' ;;
        *) continue ;;
    esac
    id=${line#*\"id\": }
    printf '{"jsonrpc": "2.0", "id": %s, "result": %s}\n' "${id%%,*}" "$result"
done
