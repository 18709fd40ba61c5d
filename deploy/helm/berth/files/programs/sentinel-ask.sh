# $1 is the name of the primary.
[ -z "$SENTINEL_PASSWORD" ] || export REDISCLI_AUTH="$SENTINEL_PASSWORD"
sentinel() { redis-cli -p "${SENTINEL_SERVICE_PORT:-26379}" "$@" 2>&1; }
sentinel INFO
for list in MASTER SLAVES SENTINELS; do
  echo "=$list"
  sentinel SENTINEL $list "$1"
done
echo =END
