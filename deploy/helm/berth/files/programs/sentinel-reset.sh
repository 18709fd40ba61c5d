# $1 is the name of the primary. The Sentinel forgets its replicas and peers, and finds the living ones again in seconds.
[ -z "$SENTINEL_PASSWORD" ] || export REDISCLI_AUTH="$SENTINEL_PASSWORD"
[ "$(redis-cli -p "${SENTINEL_SERVICE_PORT:-26379}" SENTINEL RESET "$1" 2>&1)" = 1 ] || { echo fault:refused; exit 1; }
