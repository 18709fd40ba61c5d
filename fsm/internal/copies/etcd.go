package copies

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
)

// etcd is Ready whenever its container runs. berth changes its members itself, since KubeBlocks goes by role labels that
// lag, cannot remove a member that is dead, and may repeat a join for ever.
var etcd = &DatabaseEngine{
	Name: "etcd", kinds: []string{"etcd"}, container: "etcd",
	question: "etcd-ask", read: readEtcd, lagsBy: wording.InLogEntries,
	handOver: func(_ Group, _, to Replica) (string, []string) {
		return "etcd-change", []string{"hand-over", to.Server}
	},
	admit: admitToEtcd,
	expel: func(member model.Watched) (string, []string) { return "etcd-change", []string{"remove", member.Server} },
	Votes: true, FailsAtFirst: true,
	InPlace: wording.EtcdInPlace,
}

func readEtcd(output string) model.Answer {
	var statuses []struct {
		Status struct {
			Header struct {
				Cluster uint64 `json:"cluster_id"`
				Member  uint64 `json:"member_id"`
			}
			Leader, RaftIndex, RaftAppliedIndex uint64
			IsLearner                           bool
		}
	}
	var list struct{ Members []etcdMember }
	fields := fieldsOf(output)
	if json.Unmarshal([]byte(fields["status"]), &statuses) != nil || len(statuses) != 1 || statuses[0].Status.Header.Member == 0 {
		return model.Answer{Fault: wording.EtcdSilent.String()}
	}
	status := statuses[0].Status
	a := model.Answer{
		Server: hexOf(status.Header.Member), Primary: status.Leader == status.Header.Member,
		History: fmt.Sprintf("%x/%x", status.Header.Cluster, status.Leader), Position: status.RaftAppliedIndex,
	}
	if a.Following = status.Leader != 0 && !a.Primary && !status.IsLearner; !a.Primary {
		return a
	}
	if json.Unmarshal([]byte(fields["members"]), &list) != nil || len(list.Members) == 0 {
		return model.Answer{Fault: wording.MembersUnlisted.String()}
	}
	a.Position, a.Watch = status.RaftIndex, &model.Watch{Primary: a.Server}
	for _, member := range list.Members {
		if member.ID != status.Header.Member && !member.IsLearner {
			a.Watch.Peers = append(a.Watch.Peers, model.Watched{Server: hexOf(member.ID), Pod: member.pod(), Awaited: member.Name == ""})
		}
	}
	return a
}

type etcdMember struct {
	ID uint64
	// Name is empty until the member has started for the first time.
	Name      string
	PeerURLs  []string
	IsLearner bool
}

func (m etcdMember) pod() string {
	name := m.Name
	if name == "" && len(m.PeerURLs) > 0 {
		_, address, _ := strings.Cut(m.PeerURLs[0], "://")
		host, _, _ := strings.Cut(address, ":")
		name, _, _ = strings.Cut(host, ".")
	}
	if !isPodName(name) {
		return ""
	}
	return name
}

func hexOf(id uint64) string { return strconv.FormatUint(id, 16) }

// admitToEtcd gives a rebuilt pod a new identity before it may join. Under the old one it would vote with an empty log.
func admitToEtcd(s *Standing, n Newcomer) (next *model.Write, enrolled bool) {
	member := s.member(n.Pod.Name)
	// Behind a load balancer, the address of a member that has yet to start does not name its pod.
	awaited := member.Awaited || member.Server == "" && slices.ContainsFunc(s.members(), func(w model.Watched) bool { return w.Awaited })
	switch {
	case !n.Rebuilt || s.Doubt != nil:
		return nil, false
	case n.Enrolled && awaited:
		// Not only while the server is stopped: one that starts after its old member is removed hears from nobody, and runs on.
		w := s.instruction(model.CorrectMembers, n.Pod, "etcd-start-as-member")
		w.Execs[0].Container = "kbagent" // the server's own container keeps ending, and this one has the same volumes
		return w, true
	case n.Enrolled || awaited:
		return nil, true
	}
	// The new member votes at once, so the others must be a majority with it counted.
	old, needed := member.Server, s.Majority(0)
	if old == "" {
		old, needed = "none", s.Majority(-1)
	}
	if len(s.CopiesBeside(n.Pod.Name)) < needed {
		return nil, false
	}
	return s.Proves(s.instruction(model.CorrectMembers, s.Of(s.Primary).Pod, "etcd-change", "renew", old, n.Pod.Name)), false
}
