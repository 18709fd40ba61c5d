# $1 is the priority. 0 bars the replica from promotion.
case $1 in '' | *[!0-9]*) exit 2 ;; esac
[ -z "$REDIS_DEFAULT_PASSWORD" ] || export REDISCLI_AUTH="$REDIS_DEFAULT_PASSWORD"
redis() { redis-cli -p "${SERVICE_PORT:-6379}" "$@" 2>&1 | tr -d '\r'; }
[ "$(redis CONFIG SET slave-priority "$1")" = OK ] || { echo fault:refused; exit 1; }
# A Sentinel has the configuration saved at each failover, and a saved bar would return with a restart.
saved=$(redis INFO server | sed -n 's/^config_file://p')
if [ "$1" != 0 ] && grep -Eqs '^(replica|slave)-priority 0' "$saved"; then
  [ "$(redis CONFIG REWRITE)" = OK ] || { echo fault:refused; exit 1; }
fi
