[ -z "$REDIS_DEFAULT_PASSWORD" ] || export REDISCLI_AUTH="$REDIS_DEFAULT_PASSWORD"
redis() { redis-cli -p "${SERVICE_PORT:-6379}" "$@" 2>&1; }
printf '%s\n' 'INFO server' 'INFO persistence' 'INFO replication' 'CONFIG GET slave-priority' 'CONFIG GET cluster-slave-no-failover' | redis
redis CLUSTER NODES | sed -n 's/^\([0-9a-f]* [^ ]* myself.*\)/myself:\1/p'
