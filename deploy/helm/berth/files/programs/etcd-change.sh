# $1 is hand-over or remove, and then $2 is a member's ID. Or $1 is renew, $2 the ID of a member to remove first or "none",
# and $3 the pod that is to be a new member. This runs on the leader.
case $2$3 in '' | *[!a-z0-9.-]*) exit 2 ;; esac
scheme=http tls=
if grep -qs '^advertise-client-urls:.*https' "$CONFIG_FILE_PATH"; then
  scheme=https tls="--cacert=$TLS_MOUNT_PATH/ca.pem --cert=$TLS_MOUNT_PATH/cert.pem --key=$TLS_MOUNT_PATH/key.pem"
fi
ctl() { etcdctl --endpoints="$scheme://127.0.0.1:${ETCD_CLIENT_PORT:-2379}" $tls "$@"; }
refused() {
  echo fault:refused
  exit 1
}
case $1 in
  hand-over) ctl move-leader "$2" >/dev/null || refused ;;
  remove) ctl member remove "$2" >/dev/null || refused ;;
  renew)
    trap '' HUP INT TERM PIPE
    peers=$(ctl member list | sed -n "s/^0*$2, [a-z]*, [^,]*, \([^ ]*\), .*/\1/p")
    [ -n "$peers" ] || peers=$(sed -n "s|^initial-cluster:.*[ ,]$3=\([^,]*\).*|\1|p" "$CONFIG_FILE_PATH")
    [ -n "$peers" ] || refused
    [ "$2" = none ] || ctl member remove "$2" >/dev/null || refused
    ctl member add "$3" --peer-urls="$peers" >/dev/null || refused
    ;;
  *) exit 2 ;;
esac
