# $1 is the name that the Sentinels know this primary by, and $2 the run ID of its successor.
name=$1 successor=$2
call() {
  password=$1
  shift
  (
    [ -z "$password" ] || export REDISCLI_AUTH="$password"
    timeout 2 redis-cli "$@" 2>/dev/null | tr -d '\r'
  )
}
own() { call "$REDIS_DEFAULT_PASSWORD" -p "${SERVICE_PORT:-6379}" "$@"; }
other() { call "$REDIS_DEFAULT_PASSWORD" -h "$host" -p "$port" "$@"; }
watcher() { call "$SENTINEL_PASSWORD" -h "$sentinel" -p "${SENTINEL_SERVICE_PORT:-26379}" SENTINEL "$@"; }
field() { sed -n "s/^$1://p"; }
after() { sed -n "/^$1\$/{n;p;q;}"; }
# A pause that expired would let this server acknowledge writes that are then thrown away, so it is renewed at each turn.
pause() { [ "$(own CLIENT PAUSE 60000 WRITE)" = OK ]; }
resume() {
  own CLIENT UNPAUSE >/dev/null
  exit "$1"
}
follow() {
  for _ in $(seq 300); do
    if own REPLICAOF "$host" "$port" | grep -q '^OK'; then
      own CLIENT KILL TYPE normal >/dev/null
      resume 0
    fi
    pause
    sleep 0.2
  done
  exit 12
}

hand_over() {
  [ "$(own INFO replication | field role)" = master ] || exit 10
  found=
  for address in $(own INFO replication | sed -n 's/^slave[0-9]*:ip=\([^,]*\),port=\([0-9]*\),state=online.*/\1,\2/p'); do
    host=${address%,*} port=${address#*,}
    [ "$(other INFO server | field run_id)" != "$successor" ] || { found=yes && break; }
  done
  [ -n "$found" ] || exit 11
  found= me=$(own INFO server | field run_id)
  for sentinel in $(echo "$SENTINEL_POD_FQDN_LIST" | tr , ' '); do
    view=$(watcher MASTER "$name")
    [ "$(echo "$view" | after runid) $(echo "$view" | after flags)" != "$me master" ] || { found=yes && break; }
  done
  [ -n "$found" ] || exit 12

  pause || resume 13
  offset=$(own INFO replication | field master_repl_offset) deadline=$(($(date +%s) + 3))
  until [ "$(other INFO replication | field slave_repl_offset)" -ge "$offset" ]; do
    [ "$(date +%s)" -lt "$deadline" ] || resume 14
    sleep 0.05
  done
  # Without an answer, the Sentinel may have begun all the same.
  case $(watcher FAILOVER "$name") in NOGOODSLAVE* | ERR* | NOAUTH*) resume 12 ;; esac

  heard=$(date +%s)
  while :; do
    pause
    view=$(watcher MASTER "$name")
    [ "$(other INFO replication | field role)" != master ] || follow
    [ "$(own INFO replication | field role)" != slave ] || resume 0
    case $(echo "$view" | after flags) in
      *failover_in_progress*) heard=$(date +%s) ;;
      '') [ $(($(date +%s) - heard)) -lt 30 ] || resume 12 ;;
      *)
        [ "$(echo "$view" | after runid)" != "$me" ] || resume 12
        host=$(echo "$view" | after ip) port=$(echo "$view" | after port)
        ;;
    esac
    sleep 0.05
  done
}

lock=${TMPDIR:-/tmp}/berth-hand-over-${SERVICE_PORT:-6379}
mkdir "$lock" 2>/dev/null || { echo fault:busy; exit 1; }
# It runs to its end even if berth goes away.
(
  trap '' HUP INT TERM PIPE
  trap 'rmdir "$lock"' EXIT
  hand_over
) </dev/null >/dev/null 2>&1 &
wait $!
case $? in
  0) exit 0 ;;
  10) echo fault:not-primary ;;
  11) echo fault:no-successor ;;
  12) echo fault:no-failover ;;
  13) echo fault:no-pause ;;
  14) echo fault:successor-lags ;;
esac
exit 1
