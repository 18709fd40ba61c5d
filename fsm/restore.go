package fsm

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

var restoreTable = table[*restore]{
	name: Restore, first: Waiting, writesIn: []State{Blocked, Rewriting, Replacing, Placing},
	rows: []row[*restore]{
		{Waiting, "pod blocked", Blocked, (*restore).blocked},
		{Waiting, "pods bound", Scheduled, (*restore).podsBound},
		{Scheduled, "pods running", Running, (*restore).podsRunning},
		{Running, "volumes filled", DataReady, (*restore).volumesFilled},
		{DataReady, "database pods running", Done, (*restore).databaseRunning},

		{Blocked, "no safe repair", Refused, (*restore).refused},
		{Blocked, "placing", Placing, (*restore).placing},
		{Blocked, "rewriting", Rewriting, (*restore).repairBegun},
		{Rewriting, "Cluster clean", Replacing, (*restore).clusterClean},

		{anyState, "owner ended", Closed, (*restore).ownerEnded},
	},
}

// restore is the situation of one Cluster that is, or was, restored from a Backup.
type restore struct {
	*scene
	cluster    *store.Cluster
	components []*store.Component
	groups     []*group
	runs       []*restoreRun
	// strays are restore pods whose Job or Restore is not the present one of its name.
	strays    []*store.Pod
	databases []*store.Pod
	// rewritten is whether the Cluster itself needs no more edits for the repair in hand.
	rewritten bool
}

// observed returns the pods that progress rests on: the restore pods, or once they are gone the database pods.
func (r *restore) observed() []*store.Pod {
	var pods []*store.Pod
	for _, run := range r.runs {
		pods = append(pods, filter(run.pods, func(p *store.Pod) bool { return p.Phase != corev1.PodFailed })...)
	}
	if len(pods) == 0 {
		return r.databases
	}
	return pods
}

// pastRestorePods holds when the Restores have deleted their pods, and either those were seen to succeed or a database
// pod is seen, which KubeBlocks makes only after them.
func (r *restore) pastRestorePods() bool {
	completed := len(r.runs) > 0 && every(r.runs, func(run *restoreRun) bool { return run.Phase == "Completed" })
	return completed && (len(r.databases) > 0 || r.memory.State == DataReady)
}

func (r *restore) podsBound() bool {
	if r.pastRestorePods() {
		return true
	}
	pods := r.observed()
	allMade := every(r.runs, func(run *restoreRun) bool { return run.Serial || run.Progressed || len(run.pods) >= len(run.Targets) })
	return allMade && len(pods) > 0 && every(pods, func(p *store.Pod) bool { return p.Node != "" })
}

func (r *restore) podsRunning() bool {
	return r.pastRestorePods() || every(r.observed(), func(p *store.Pod) bool { return p.Phase == corev1.PodRunning || p.Phase == corev1.PodSucceeded })
}

// volumesFilled holds when each restore pod has succeeded, or has made way for the database pods.
func (r *restore) volumesFilled() bool {
	return r.pastRestorePods() || every(r.observed(), func(p *store.Pod) bool { return p.Phase == corev1.PodSucceeded || isDatabasePod(p) })
}

func (r *restore) databaseRunning() bool {
	running := func(p *store.Pod) bool { return p.Node != "" && p.Phase == corev1.PodRunning }
	return !r.underWay() && len(r.databases) > 0 &&
		every(r.groups, func(g *group) bool { return len(filter(g.pods, running)) >= int(g.replicas) })
}

func (r *restore) placing() bool { return r.repairBegun() && !slices.Contains(r.plan.needs, Rewrite) }

func (r *restore) clusterClean() bool { return r.rewritten }

// ownerEnded also closes a restore that KubeBlocks has finished with, if nothing is left to wait for or to tell.
func (r *restore) ownerEnded() bool {
	if r.cluster.Deleting {
		return true
	}
	return !r.underWay() && r.plan.Diagnosis == nil && r.cluster.Phase != "Creating" && r.cluster.Phase != "" && r.memory.WroteSince.IsZero() && !r.databaseRunning()
}

// underWay holds until KubeBlocks says that it has done with the Backup.
func (r *restore) underWay() bool {
	return len(r.cluster.Restoring) > 0 || r.cluster.Populates != nil && r.cluster.Populated != "True" && r.cluster.Populated != "False"
}

func followRestore(s *scene) (*restore, interest) {
	r := gatherRestore(s, s.id.Name)
	if r == nil {
		return nil, gone
	}
	for _, request := range store.OfCluster[*store.Request](s.snap, s.id.Namespace, s.id.Name) {
		if request.Type == "Restore" && !request.Ended() {
			s.link(store.KindRequest, request.Namespace, request.Name)
		}
	}
	s.link(store.KindCluster, s.id.Namespace, s.id.Name)
	s.ledgerOn, s.entry.Request = r.cluster, r.cluster.UID
	pods := r.observed()
	s.pod = cmp.Or(find(pods, func(p *store.Pod) bool { return p.Node == "" }), find(pods, func(*store.Pod) bool { return true }))
	if !r.cluster.Deleting {
		s.plan = r.decide()
	}
	return r, followed
}
