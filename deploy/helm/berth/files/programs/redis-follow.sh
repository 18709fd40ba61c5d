# $1 is the name of the primary, and $2 its run ID. The address comes from a Sentinel, so that no caller can name another.
call() {
  password=$1
  shift
  (
    [ -z "$password" ] || export REDISCLI_AUTH="$password"
    timeout 2 redis-cli "$@" 2>/dev/null | tr -d '\r'
  )
}
own() { call "$REDIS_DEFAULT_PASSWORD" -p "${SERVICE_PORT:-6379}" "$@"; }
setting() { echo "$view" | sed -n "/^$1\$/{n;p;q;}"; }
for sentinel in $(echo "$SENTINEL_POD_FQDN_LIST" | tr , ' '); do
  view=$(call "$SENTINEL_PASSWORD" -h "$sentinel" -p "${SENTINEL_SERVICE_PORT:-26379}" SENTINEL MASTER "$1")
  [ "$(setting runid) $(setting flags)" = "$2 master" ] || continue
  own INFO replication | grep -qx role:slave && own REPLICAOF "$(setting ip)" "$(setting port)" | grep -q '^OK' && exit 0
  break
done
echo fault:refused
exit 1
