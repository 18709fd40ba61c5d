# $1 is this member's name and $2 its successor's. Patroni stops the primary cleanly, which sends the standbys all that it has.
case $1$2 in '' | *[!a-z0-9.-]*) exit 2 ;; esac
curl -sf -m 30 -X POST -d "{\"leader\": \"$1\", \"candidate\": \"$2\"}" "http://127.0.0.1:${PATRONI_PORT:-8008}/switchover" >/dev/null ||
  { echo fault:no-failover; exit 1; }
