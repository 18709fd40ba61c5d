# $1 is yes or no.
case $1 in yes | no) ;; *) exit 2 ;; esac
[ -z "$REDIS_DEFAULT_PASSWORD" ] || export REDISCLI_AUTH="$REDIS_DEFAULT_PASSWORD"
[ "$(redis-cli -p "${SERVICE_PORT:-6379}" CONFIG SET cluster-slave-no-failover "$1" 2>&1)" = OK ] || { echo fault:refused; exit 1; }
