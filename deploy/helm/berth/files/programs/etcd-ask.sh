set -- --endpoints="http://127.0.0.1:${ETCD_CLIENT_PORT:-2379}"
if grep -qs '^advertise-client-urls:.*https' "$CONFIG_FILE_PATH"; then
  set -- --endpoints="https://127.0.0.1:${ETCD_CLIENT_PORT:-2379}" \
    --cacert="$TLS_MOUNT_PATH/ca.pem" --cert="$TLS_MOUNT_PATH/cert.pem" --key="$TLS_MOUNT_PATH/key.pem"
fi
echo "status:$(etcdctl "$@" --command-timeout=2s endpoint status -w json)"
echo "members:$(etcdctl "$@" --command-timeout=2s member list -w json)"
