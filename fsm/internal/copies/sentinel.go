package copies

import (
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// sentinel elects the primary of a Redis. A Redis pod that starts empty asks the Sentinels whom to follow.
var sentinel = &DatabaseEngine{
	Name: "Redis Sentinel", kinds: []string{"redis-sentinel"}, container: "redis-sentinel",
	question: "sentinel-ask", read: readSentinel,
	admit: registerSentinel, Votes: true,
	InPlace: wording.SentinelInPlace,
}

// registerSentinel goes on under a doubt, which a Sentinel that is half registered causes. The program checks for itself
// that another Sentinel holds this server to be the primary.
func registerSentinel(s *Standing, n Newcomer) (next *model.Write, enrolled bool) {
	primaries := lists.Filter(s.overseen.Replicas, func(r Replica) bool { return r.Primary })
	if !n.Answered() || n.Watch != nil && n.Watch.Primary != "" || len(primaries) != 1 {
		return nil, false
	}
	w := s.overseen.instruction(model.CorrectMembers, primaries[0].Pod, "sentinel-register", s.overseen.Component.Name, n.Pod.Name)
	w.Pod = n.Pod.Name
	return w, false
}

func readSentinel(output string) model.Answer {
	info, rest, _ := strings.Cut(output, "=MASTER\n")
	primary, rest, _ := strings.Cut(rest, "=SLAVES\n")
	replicas, rest, _ := strings.Cut(rest, "=SENTINELS\n")
	peers, _, whole := strings.Cut(rest, "=END\n")
	a, watched := model.Answer{Server: fieldsOf(info)["run_id"]}, entriesOf(primary)
	switch {
	case !whole || !isIdentifier(a.Server):
	case strings.HasPrefix(primary, "ERR No such master"):
		return a
	case len(watched) == 1:
		a.Watch = &model.Watch{
			Primary: watchedOf(watched[0]).Server, Unsettled: watched[0]["flags"] != "master",
			Address:  addressOf(watched[0]["ip"], watched[0]["port"]),
			Replicas: watchedIn(replicas), Peers: watchedIn(peers), Others: fieldsOf(info)["sentinel_masters"] != "1",
		}
		return a
	}
	return model.Answer{Fault: FaultOf(output)}
}

// entriesOf reads a list of servers, in which names and values take a line each and every server begins with "name".
func entriesOf(list string) []map[string]string {
	var entries []map[string]string
	lines := strings.Split(list, "\n")
	for i := 0; i+1 < len(lines); i += 2 {
		if lines[i] == "name" {
			entries = append(entries, map[string]string{})
		}
		if len(entries) > 0 {
			entries[len(entries)-1][lines[i]] = lines[i+1]
		}
	}
	return entries
}

func watchedIn(list string) []model.Watched {
	var servers []model.Watched
	for _, entry := range entriesOf(list) {
		servers = append(servers, watchedOf(entry))
	}
	return servers
}

func watchedOf(entry map[string]string) model.Watched {
	w := model.Watched{
		Down:   strings.Contains(entry["flags"], "_down") || strings.Contains(entry["flags"], "disconnected"),
		Barred: entry["slave-priority"] == "0",
	}
	if pod, _, _ := strings.Cut(entry["ip"], "."); isPodName(pod) {
		w.Pod = pod
	}
	if isIdentifier(entry["runid"]) {
		w.Server = entry["runid"]
	}
	return w
}
