package copies

import (
	"regexp"
	"strconv"

	"github.com/berth/berth/fsm/model"
)

// redis is Ready on a PING, and is labelled secondary while it is empty. KubeBlocks's switchover does not pause writes.
var redis = &DatabaseEngine{
	Name: "Redis", kinds: []string{"redis"}, container: "redis",
	question: "redis-ask", read: readRedis,
	setPriority: "redis-set-priority", barred: "0",
	handOver: func(g Group, _, to Replica) (string, []string) {
		return "redis-hand-over", []string{g.Component.Name, to.Server}
	},
	PicksSuccessor: true, watchedBy: sentinel, savesFirst: true,
}

var redisPriority = regexp.MustCompile(`(?m)^slave-priority\n([0-9]{1,10})$`)

var redisAddress = regexp.MustCompile(`^[\w.:-]{1,253} [0-9]{1,5}$`)

// addressOf is "" for anything but a host and a port.
func addressOf(host, port string) string { return redisAddress.FindString(host + " " + port) }

func readRedis(output string) model.Answer {
	info, priority := fieldsOf(output), redisPriority.FindStringSubmatch(output)
	position, known := info["slave_repl_offset"], info["role"] == "slave"
	if info["role"] == "master" {
		position, known = info["master_repl_offset"], true
	}
	offset, err := strconv.ParseInt(position, 10, 64)
	if !known || err != nil || priority == nil || !isIdentifier(info["run_id"]) || !isIdentifier(info["master_replid"]) {
		return model.Answer{Fault: FaultOf(output)}
	}
	a := model.Answer{
		Server: info["run_id"], History: info["master_replid"], Position: uint64(max(offset, 0)),
		Priority: priority[1], Barred: priority[1] == "0", Upstream: addressOf(info["master_host"], info["master_port"]),
		// -1 says that the link has never been up.
		Filling: info["loading"] == "1" || info["master_sync_in_progress"] == "1" || info["master_link_down_since_seconds"] == "-1",
	}
	a.Primary = info["role"] == "master" && !a.Filling
	a.Following = info["master_link_status"] == "up" && !a.Filling
	for _, counter := range []string{"master_sync_read_bytes", "loading_loaded_bytes", "current_save_keys_processed"} {
		count, _ := strconv.ParseUint(info[counter], 10, 63) // each is there only while it counts
		a.Copied = max(a.Copied, count)
	}
	return a
}
