package copies

import (
	"regexp"
	"strings"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// redisCluster is one shard. KubeBlocks's switchover is an unforced CLUSTER FAILOVER, which pauses writes.
var redisCluster = &DatabaseEngine{
	Name: "Redis Cluster", kinds: []string{"redis-cluster"}, container: "redis-cluster",
	question: "redis-cluster-ask", read: readRedisCluster,
	setPriority: "redis-cluster-set-no-failover", barred: "yes",
	BackupMethod: "backup-for-rebuild-instance", StartsAsPrimary: true,
	InPlace: wording.RedisClusterInPlace,
}

var redisNoFailover = regexp.MustCompile(`(?m)^cluster-slave-no-failover\n(yes|no)$`)

func readRedisCluster(output string) model.Answer {
	const fieldsBeforeSlots = 8
	a, noFailover, node := readRedis(output), redisNoFailover.FindStringSubmatch(output), strings.Fields(fieldsOf(output)["myself"])
	switch {
	case a.Fault != "":
		return a
	case noFailover == nil || len(node) < fieldsBeforeSlots && !a.Filling:
		return model.Answer{Fault: FaultOf(output)}
	}
	a.Priority, a.Barred = noFailover[1], noFailover[1] == "yes"
	if a.Primary && len(node) == fieldsBeforeSlots {
		a.Primary, a.Filling = false, true // it serves no slot, and has yet to be told whom to follow
	}
	return a
}
