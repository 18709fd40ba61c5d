export MYSQL_PWD="$MYSQL_ROOT_PASSWORD"
ask() { mysql -h 127.0.0.1 -P "${SERVICE_PORT:-3306}" -u "${MYSQL_ROOT_USER:-root}" --connect-timeout=2 -N -B -e "$1" 2>&1; }
answer=$(ask "
  SELECT CONCAT('server:', JSON_OBJECT('id', REPLACE(@@server_uuid, '-', ''), 'readOnly', @@read_only + 0,
    'executed', REPLACE(@@global.gtid_executed, CHAR(10 USING utf8), ''), 'purged', LENGTH(@@global.gtid_purged),
    'receiving', (SELECT COUNT(*) FROM performance_schema.replication_connection_status WHERE SERVICE_STATE = 'ON'),
    'applying', (SELECT COUNT(*) FROM performance_schema.replication_applier_status WHERE SERVICE_STATE = 'ON'),
    'grouped', (SELECT COUNT(*) FROM performance_schema.replication_group_members WHERE MEMBER_STATE = 'ONLINE'),
    'gtids', @@gtid_mode));
  SELECT CONCAT('index:', @@log_bin_index)")
echo "$answer"
# A binlog's first event begins with the time at which the file was opened.
index=$(echo "$answer" | sed -n 's/^index://p')
[ ! -r "$index" ] || echo "since:$(cd "${index%/*}" && od -An -j 4 -N 4 -t u4 "$(head -n 1 "$index")" | tr -d ' ')"
