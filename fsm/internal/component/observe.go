package component

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

type observation struct {
	machine.Scope
	cluster *store.Cluster
	// component is nil while KubeBlocks has yet to make it, and workload likewise.
	component *store.Component
	workload  *store.Workload
	pods      []*store.Pod
	// settled is whether it is Running or Stopped, with the pods that it should have.
	settled     bool
	missingPods diagnose.Stall
	// hold is what keeps KubeBlocks from the Cluster or the Component: a definition, a lifecycle action or a deletion.
	hold        diagnose.Stall
	standsStill bool
	// whole is what holds up the Cluster as a whole, of which only its first part tells.
	whole clusterStall
	// leaderless is whether every replica is available, and none holds the engine's top role.
	leaderless bool
}

func atRest(phase string) bool { return phase == kubeblocks.Running || phase == "Stopped" }

func opens(snap *store.Snapshot, f store.Fact) []model.ID {
	var names []string
	switch f := f.(type) {
	case *store.Component:
		names = append(names, f.Name)
	case *store.Workload:
		names = append(names, f.Name)
	case *store.Event:
		if f.Object.Kind == store.KindWorkload {
			names = append(names, f.Object.Name)
		}
	case *store.Pod:
		if kubeblocks.IsDatabasePod(f) && kubeblocks.Role(f) != "" {
			names = append(names, f.Owner.Name)
		}
	case *store.Cluster:
		if atRest(f.Phase) && !f.Unobserved && !stallOf(f).found() {
			return nil
		}
		names = lists.Map(f.Parts, func(part store.Part) string { return f.Name + "-" + part.Name })
		for _, component := range store.OfCluster[*store.Component](snap, f.Namespace, f.Name) {
			names = append(names, component.Name)
		}
	}
	return lists.Map(names, func(name string) model.ID { return model.IDOf(store.KindComponent, f.Metadata().Namespace, name) })
}

func observe(v *view.View) observation {
	namespace, name := v.ID.Namespace, v.ID.Name
	o := observation{
		component: store.Get[*store.Component](v.Snap, namespace, name),
		workload:  store.Get[*store.Workload](v.Snap, namespace, name),
	}
	part := ""
	if o.cluster, part = clusterOf(v, o); o.cluster == nil {
		return observation{}
	}
	o.pods = lists.Filter(store.OfCluster[*store.Pod](v.Snap, namespace, o.cluster.Name), func(pod *store.Pod) bool {
		return kubeblocks.IsDatabasePod(pod) && pod.Owner.Name == name
	})
	o.Interest = machine.Followed
	request := kubeblocks.RequestHeldBy(v.Snap, namespace, o.cluster.Name, part)
	if request != nil {
		o.Link(store.KindRequest, namespace, request.Name)
	}
	o.Link(store.KindCluster, namespace, o.cluster.Name)
	o.Link(store.KindComponent, namespace, name)
	// The phase is KubeBlocks's last word, which stays Running if its controller is down.
	incomplete := o.workload != nil && !o.workload.Paused && len(o.pods) < int(o.workload.Replicas) && o.phase() != "Stopped"
	unapplied := o.component != nil && kubeblocks.Unapplied(v.Snap, o.component)
	if speaksFor(o.cluster, name) {
		o.whole, o.hold, unapplied = stallOf(o.cluster), diagnose.HoldOnCluster(v, o.cluster), unapplied || o.cluster.Unobserved
	}
	if !o.hold.Found() && o.component != nil {
		o.hold = diagnose.HoldOnComponent(v, o.cluster, o.component)
	}
	if o.hold.Found() {
		o.Wait = cmp.Or(o.whole.wait, model.WaitFor(o.lastProgress(), wording.UntilResumed))
		return o
	}
	o.leaderless = !incomplete && hasNoPrimary(v, o.pods)
	if o.settled = atRest(o.phase()) && !incomplete && !unapplied && !o.cluster.Deleting && !o.whole.found() && !o.leaderless; o.settled {
		return o
	}
	if o.whole.found() {
		o.Wait, o.standsStill = o.whole.wait, v.Elapsed(o.whole.wait.Since, o.whole.patience)
		return o
	}
	o.Wait = o.awaited()
	if o.workload != nil && !rebuilding(v, o.workload) {
		o.missingPods = diagnose.StallOfWorkload(v, o.workload)
	}
	switch {
	case o.missingPods.Found():
		o.Link(store.KindWorkload, namespace, name)
	case spokenFor(v, o), atRest(o.phase()) && !o.leaderless:
		o.Interest = machine.Dormant
	case o.leaderless:
		o.standsStill = v.Elapsed(o.lastProgress(), diagnose.FailingFor)
	default:
		o.standsStill = v.Elapsed(o.lastProgress(), diagnose.SilentFor)
	}
	return o
}

// clusterOf finds the Cluster and the part of it that the operation is about. For a Component that is yet to be made,
// only its name says so.
func clusterOf(v *view.View, o observation) (*store.Cluster, string) {
	var labels store.Labels
	switch {
	case o.component != nil:
		labels = o.component.Labels
	case o.workload != nil:
		labels = o.workload.Labels
	}
	if labels != "" {
		return store.Get[*store.Cluster](v.Snap, v.ID.Namespace, labels.Get(store.LabelCluster)), kubeblocks.PartOf(labels)
	}
	for at := strings.LastIndex(v.ID.Name, "-"); at > 0; at = strings.LastIndex(v.ID.Name[:at], "-") {
		cluster, part := store.Get[*store.Cluster](v.Snap, v.ID.Namespace, v.ID.Name[:at]), v.ID.Name[at+1:]
		if cluster != nil && speaksFor(cluster, v.ID.Name) && (cluster.Unobserved || stallOf(cluster).found()) {
			return cluster, part
		}
		if cluster == nil || cluster.Deleting || kubeblocks.PartNamed(cluster, part).Name == "" {
			continue
		}
		components := store.OfCluster[*store.Component](v.Snap, cluster.Namespace, cluster.Name)
		if !slices.ContainsFunc(components, func(c *store.Component) bool { return c.Part() == part }) {
			return cluster, part
		}
	}
	return nil, ""
}

func (o observation) phase() string {
	if o.component == nil {
		return o.cluster.Phase
	}
	return cmp.Or(o.component.Phase, o.cluster.Phase)
}

func hasNoPrimary(v *view.View, pods []*store.Pod) bool {
	if len(pods) == 0 {
		return false
	}
	replicas := kubeblocks.ReplicasOf(v, pods[0])
	return replicas.Workload != nil && replicas.HasTopRole() && !slices.ContainsFunc(pods, replicas.HoldsTopRole) &&
		lists.Every(pods, replicas.Available)
}

func rebuilding(v *view.View, workload *store.Workload) bool {
	requests := store.OfCluster[*store.Request](v.Snap, workload.Namespace, workload.Labels.Get(store.LabelCluster))
	return slices.ContainsFunc(requests, func(request *store.Request) bool {
		return request.Phase == kubeblocks.Running && kubeblocks.Rebuilds(request, workload)
	})
}

// spokenFor reports whether another operation says what the component waits for.
func spokenFor(v *view.View, o observation) bool {
	namespace, cluster := o.cluster.Namespace, o.cluster.Name
	running := func(request *store.Request) bool {
		return request.Phase == kubeblocks.Running || request.Phase == "Cancelling"
	}
	earlier := func(c *store.Component) bool { return o.component == nil && !atRest(c.Phase) }
	// A lifecycle action, such as postProvision on 0.9, runs as a Job.
	acting := func(job *store.Job) bool {
		return !job.Finished && job.Labels.Get(store.LabelManagedBy) != kubeblocks.DataProtection
	}
	unfinished := func(pod *store.Pod) bool { return !pod.Finished() }
	restored := kubeblocks.GatherRestore(v.Snap, namespace, cluster)
	pinned := o.workload != nil && (o.workload.PinsUnreadable || o.workload.InstanceAPI && len(o.workload.Pins) > 0)
	return pinned || restored != nil && (restored.UnderWay() || slices.ContainsFunc(restored.RestorePods(), unfinished)) ||
		o.cluster.Deleting || diagnose.HoldOnCluster(v, o.cluster).Found() ||
		diagnose.Troubled(v, o.pods) != nil ||
		slices.ContainsFunc(store.OfCluster[*store.Request](v.Snap, namespace, cluster), running) ||
		slices.ContainsFunc(store.OfCluster[*store.Component](v.Snap, namespace, cluster), earlier) ||
		slices.ContainsFunc(store.OfCluster[*store.Job](v.Snap, namespace, cluster), acting)
}

func (o observation) lastProgress() store.Seconds {
	last := max(o.cluster.Created, o.cluster.EditedAt, o.cluster.LastWord.At, kubeblocks.LastChange(o.pods))
	if o.component != nil {
		last = max(last, o.component.Created, o.component.EditedAt, o.component.DeletedAt, o.component.LastWord.At)
	}
	if o.workload != nil {
		last = max(last, o.workload.Created, o.workload.LastWord.At)
	}
	return last
}

func (o observation) awaited() model.Wait {
	if unready := lists.Find(o.pods, func(pod *store.Pod) bool { return !pod.Ready || pod.Deleting }); unready != nil {
		return kubeblocks.WaitOf(unready)
	}
	roleless := lists.Find(o.pods, func(pod *store.Pod) bool { return kubeblocks.Role(pod) == "" })
	switch since := o.lastProgress(); {
	case o.component == nil && o.workload == nil:
		return model.WaitFor(since, wording.UntilComponentExists)
	case o.component != nil && o.component.Deleting:
		return model.WaitFor(since, wording.UntilDeleted)
	case len(o.pods) == 0 || o.workload != nil && len(o.pods) < int(o.workload.Replicas):
		return model.WaitFor(since, wording.UntilPodsMade)
	case roleless != nil && o.workload != nil && len(o.workload.Roles) > 0:
		return model.WaitFor(since, wording.Awaited{Name: roleless.Name, Step: wording.ToReportRole})
	case o.leaderless:
		return model.WaitFor(0, wording.UntilPrimaryElected) // Nothing dates the change of a role label.
	case o.phase() == "Stopping":
		return model.WaitFor(since, wording.UntilPodsStopped)
	default:
		return model.WaitFor(since, wording.UntilCalledRunning)
	}
}
