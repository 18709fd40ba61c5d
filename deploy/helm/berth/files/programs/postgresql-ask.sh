echo "patroni:$(curl -s -m 2 "http://127.0.0.1:${PATRONI_PORT:-8008}/patroni" | tr -d '\n')"
PGCONNECT_TIMEOUT=2 LC_ALL=C psql -h 127.0.0.1 -d postgres -w -AtX -c "
  SELECT 'server:' || json_build_object(
    'system', (SELECT system_identifier::text FROM pg_control_system()),
    'recovering', pg_is_in_recovery(),
    'receiver', (SELECT status FROM pg_stat_wal_receiver),
    'timeline', CASE WHEN pg_is_in_recovery() THEN (SELECT received_tli FROM pg_stat_wal_receiver)
      ELSE ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int END,
    'position', CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_lsn() END - '0/0')" 2>&1 ||
  echo "kibibytes:$(timeout 2 du -sk "$PGROOT" 2>/dev/null | cut -f 1)"
