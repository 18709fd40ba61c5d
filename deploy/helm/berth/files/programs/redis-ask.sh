[ -z "$REDIS_DEFAULT_PASSWORD" ] || export REDISCLI_AUTH="$REDIS_DEFAULT_PASSWORD"
printf '%s\n' 'INFO server' 'INFO persistence' 'INFO replication' 'CONFIG GET slave-priority' | redis-cli -p "${SERVICE_PORT:-6379}" 2>&1
