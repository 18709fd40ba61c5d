package diagnose

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// HarmOf is the one judge of how badly off a database is while an operation is blocked. It goes by pods, nodes, volumes
// and role labels, and asks no engine, so it ranks operations and never permits a write.
func HarmOf(v *view.View, scope machine.Scope, p model.Plan) model.Harm {
	switch {
	case !p.Blocked:
		return ""
	case p.Reason == model.LastCopyLeaving, wipesLastCopy(v, p), runsWithoutItsData(v, p):
		return model.DataAtRisk
	}
	harm := model.OperationStuck
	if c, found := componentOf(v, scope); found {
		harm = c.harm(v, p)
	}
	if harm == model.OperationStuck && p.Reason == model.StaleSelector {
		return model.Degraded // its replicas share a node
	}
	return harm
}

// wipesLastCopy holds for a rebuild that only its obstacle keeps from deleting what may be the only copy.
func wipesLastCopy(v *view.View, p model.Plan) bool {
	return v.ID.Kind == store.KindRequest && p.Refusal == model.NoOtherCopy
}

// runsWithoutItsData holds for a restored database that takes writes although its data was not loaded.
func runsWithoutItsData(v *view.View, p model.Plan) bool {
	if v.ID.Kind != store.KindCluster || p.Reason != model.DataNotRestored && p.Reason != model.RestoreFailed {
		return false
	}
	cluster := store.Get[*store.Cluster](v.Snap, v.ID.Namespace, v.ID.Name)
	return p.Reason == model.DataNotRestored || cluster != nil && cluster.Phase == kubeblocks.Running
}

// harmed is the component or shard that an operation is about. Any of its objects may be out of view.
type harmed struct {
	cluster   *store.Cluster
	component *store.Component
	workload  *store.Workload
	pods      []*store.Pod
}

func componentOf(v *view.View, scope machine.Scope) (harmed, bool) {
	namespace, name, cluster := v.ID.Namespace, "", ""
	for _, link := range scope.Chain {
		switch {
		case link.Kind == store.KindCluster:
			cluster = link.Name
		case link.Kind == store.KindWorkload, link.Kind == store.KindComponent && v.ID.Kind == store.KindComponent:
			name = link.Name
		}
	}
	switch pod := scope.Pod; {
	case pod != nil && kubeblocks.IsDatabasePod(pod):
		name, cluster = pod.Owner.Name, pod.Cluster()
	case v.ID.Part != "":
		for _, workload := range store.OfCluster[*store.Workload](v.Snap, namespace, cluster) {
			if strings.HasPrefix(v.ID.Part, workload.Name+"-") {
				name = workload.Name // in name order, the last match is the longest
			}
		}
	case v.ID.Kind != store.KindComponent && v.ID.Kind != store.KindWorkload:
		name = "" // a helper Job or a request stands beside the database, whose own pods say if it suffers
	}
	if name == "" {
		return harmed{}, false
	}
	return harmed{
		cluster:   store.Get[*store.Cluster](v.Snap, namespace, cluster),
		component: store.Get[*store.Component](v.Snap, namespace, name),
		workload:  store.Get[*store.Workload](v.Snap, namespace, name),
		pods: lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, cluster), func(pod *store.Pod) bool {
			return kubeblocks.IsDatabasePod(pod) && pod.Owner.Name == name
		}),
	}, true
}

func (c harmed) harm(v *view.View, p model.Plan) model.Harm {
	up := lists.Filter(c.pods, func(pod *store.Pod) bool { return isUp(v, pod) })
	switch {
	case c.meantToBeOff():
		return model.OperationStuck
	case c.serves(v, up) && len(up) < c.replicasOwed(v):
		return model.Degraded
	case c.serves(v, up), c.neverServed():
		return model.OperationStuck
	case len(up) == 0 && slices.ContainsFunc(c.pods, func(pod *store.Pod) bool { return storageInDanger(v, pod) }):
		return model.DataAtRisk
	case len(c.pods) == 0 && p.Verdict == model.Undecided && !seesAny[*store.Pod](v):
		return model.OperationStuck
	}
	return model.DatabaseDown
}

func isUp(v *view.View, pod *store.Pod) bool { return pod.Ready && !pod.Deleting && !NodeAway(v, pod) }

func (c harmed) phase() string {
	switch {
	case c.component != nil && c.component.Phase != "":
		return c.component.Phase
	case c.cluster != nil:
		return c.cluster.Phase
	}
	return "Unknown"
}

func (c harmed) meantToBeOff() bool {
	// A Cluster whose policy holds its deletion back may still be in use.
	deleted := c.cluster != nil && c.cluster.Deleting && c.cluster.Termination != doNotTerminate
	return strings.HasPrefix(c.phase(), "Stop") || deleted || c.cluster != nil && c.cluster.Stopped ||
		c.component != nil && c.component.Deleting || c.workload != nil && c.workload.Replicas == 0
}

// serves reports whether a replica is up that can take writes. A leader cannot without most of those that have a vote.
func (c harmed) serves(v *view.View, up []*store.Pod) bool {
	if len(up) == 0 {
		return false
	}
	replicas := kubeblocks.ReplicasOf(v, up[0])
	if !replicas.HasTopRole() {
		return true
	}
	top := lists.Find(up, replicas.HoldsTopRole)
	if top == nil || !strings.EqualFold(kubeblocks.Role(top), "leader") {
		return top != nil
	}
	votes := func(pod *store.Pod) bool {
		role := kubeblocks.Role(pod)
		return role != "" && (c.workload == nil || !slices.Contains(c.workload.MinorRoles, role))
	}
	return 2*len(lists.Filter(up, votes)) > len(lists.Filter(c.pods, votes))
}

// replicasOwed leaves out the replicas that an unfinished request is adding: without them the database is no worse off.
func (c harmed) replicasOwed(v *view.View) int {
	if c.workload == nil {
		return len(c.pods)
	}
	owed, part := c.workload.Replicas, kubeblocks.PartOf(c.workload.Labels)
	for _, request := range store.OfCluster[*store.Request](v.Snap, c.workload.Namespace, c.workload.Labels.Get(store.LabelCluster)) {
		if request.Ended() {
			continue
		}
		if was := request.Previous[part].Replicas; was != nil {
			owed = min(owed, *was)
		}
		for _, item := range request.Rebuilds {
			if !item.InPlace && strings.HasPrefix(item.NewPod, c.workload.Name+"-") {
				owed--
			}
		}
	}
	return int(owed)
}

// neverServed holds for a new component. KubeBlocks calls one Failed as soon as a pod cannot start, and then only its
// pods show it: they are as old as their InstanceSet, and have yet to run.
func (c harmed) neverServed() bool {
	const madeTogether = 10 * time.Second
	switch phase := c.phase(); {
	case phase == "" || phase == kubeblocks.Creating, c.component == nil && c.workload == nil && len(c.pods) == 0:
		return true
	case phase != kubeblocks.Failed || c.workload == nil || len(c.pods) == 0:
		return false
	}
	return lists.Every(c.pods, func(pod *store.Pod) bool {
		return pod.Phase == corev1.PodPending && !pod.Created.Time().After(c.workload.Created.Time().Add(madeTogether))
	})
}

// storageInDanger reports whether the place where a replica keeps its data has gone or is going.
// A node that is merely not Ready says nothing of its disks.
func storageInDanger(v *view.View, pod *store.Pod) bool {
	if kubeblocks.UntiedData(v, pod) != nil && (NodeAway(v, pod) || pod.Finished()) {
		return true
	}
	claims := v.ClaimsOf(pod)
	if len(claims) < len(pod.Claims) && seesAny[*store.Claim](v) {
		return true
	}
	if pod.Stuck() {
		if node := v.Node(Examine(v, pod).NodeOfOwnDisk()); node != nil && slices.ContainsFunc(node.Taints, view.IsDrainerTaint) {
			return true
		}
	}
	return slices.ContainsFunc(claims, func(claim *store.Claim) bool { return claim.Lost || claim.Deleting }) ||
		(pod.Node == "" || NodeDeleted(v, pod.Node)) && Examine(v, view.On(pod, "")).diskOfDeletedNode() != nil
}
