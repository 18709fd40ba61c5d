# $1 is the name of the primary, and $2 the pod of a Sentinel that monitors nothing. This runs on the primary, since only
# Redis's pods have the password with which Sentinels log in to it. The settings are those of another Sentinel.
case $2 in '' | *[!a-z0-9.-]*) exit 2 ;; esac
call() {
  password=$1
  shift
  (
    [ -z "$password" ] || export REDISCLI_AUTH="$password"
    timeout 2 redis-cli "$@" 2>/dev/null | tr -d '\r'
  )
}
watcher() { call "$SENTINEL_PASSWORD" -p "${SENTINEL_SERVICE_PORT:-26379}" -h "$@"; }
setting() { echo "$view" | sed -n "/^$1\$/{n;p;q;}"; }
refused() {
  echo fault:refused
  exit 1
}
me=$(call "$REDIS_DEFAULT_PASSWORD" -p "${SERVICE_PORT:-6379}" INFO server | sed -n 's/^run_id://p')
new=
for peer in $(echo "$SENTINEL_POD_FQDN_LIST" | tr , ' '); do
  [ "${peer%%.*}" != "$2" ] || continue
  view=$(watcher "$peer" SENTINEL MASTER "$1")
  [ "$(setting runid) $(setting flags)" != "$me master" ] || { new=$2.${peer#*.} && break; }
done
[ -n "$new" ] || refused

case $(watcher "$new" SENTINEL MONITOR "$1" "$(setting ip)" "$(setting port)" "$(setting quorum)") in OK | *Duplicate*) ;; *) refused ;; esac
for name in down-after-milliseconds failover-timeout parallel-syncs; do
  [ "$(watcher "$new" SENTINEL SET "$1" "$name" "$(setting "$name")")" = OK ] || refused
done
[ -n "$REDIS_SENTINEL_PASSWORD" ] || exit 0
# Redis 5 has no users.
[ -z "$REDIS_SENTINEL_USER" ] || watcher "$new" SENTINEL SET "$1" auth-user "$REDIS_SENTINEL_USER" >/dev/null
[ "$(printf %s "$REDIS_SENTINEL_PASSWORD" | watcher "$new" -x SENTINEL SET "$1" auth-pass)" = OK ] || refused
