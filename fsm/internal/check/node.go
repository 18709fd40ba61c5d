package check

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/outage"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// NodeForecast says what a drain of some nodes, or their loss together, would do. Its Object is the first of them.
// It Sticks if a replica would be stranded, and RisksData if a last copy would be lost. It GoesDown if a majority would.
type NodeForecast struct {
	Forecast
	Nodes    []string   `json:"nodes"`
	Replicas []Resident `json:"replicas"`
	// Databases has each component with data or a vote that would lose a replica, the worst off first.
	Databases []Database `json:"databases"`
	// Moves take replicas off the node. They are proven together, and only in this order, each after the last has ended.
	Moves []Clearance `json:"moves"`
}

// Resident is a database pod that runs on a node, or that has a volume on its disk.
type Resident struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Cluster   string `json:"cluster"`
	Role      string `json:"role,omitempty"`
	Node      string `json:"node"`
	// Volume is the narrowest kind of its volumes: node-local, host-path, zonal, network or none.
	Volume string `json:"volume"`
	// Copies names the other available replicas whose data would outlast the node.
	Copies []string `json:"copies"`
	Drain  Fate     `json:"drain"`
	Loss   Fate     `json:"loss"`
	// Unmoved says why there is no move for it.
	Unmoved string `json:"unmoved,omitempty"`

	// InMove is whether a recorded move has to end before anything else is planned for it.
	InMove bool `json:"-"`
	// pod is nil in a stopped cluster.
	pod   *store.Pod
	group outage.Group
}

// Fate is what becomes of a replica.
type Fate string

const (
	Rescheduled Fate = "Rescheduled"
	// Stranded: it may be left with no node.
	Stranded Fate = "Stranded"
	// LastCopyLost: its volume is gone, and berth sees no other copy.
	LastCopyLost Fate = "LastCopyLost"
	FateUnknown  Fate = "CannotTell"
)

const (
	nodeLocal = string(placement.NodeLocal)
	hostPath  = "host-path"
)

// Node is Nodes for one. It reports false if there is neither such a node nor a replica that needs it.
func (c *Checker) Node(name string) (NodeForecast, bool) {
	f, unknown := c.nodes([]string{name}, nil)
	return f, unknown == ""
}

// Nodes foresees the drain and the loss of some nodes together.
func (c *Checker) Nodes(names []string) (NodeForecast, error) {
	f, unknown := c.nodes(names, nil)
	if unknown != "" {
		return f, NoSuchNode(unknown)
	}
	return f, nil
}

func newNodeForecast(object store.Key, nodes []string) NodeForecast {
	f := NodeForecast{Nodes: nodes, Replicas: []Resident{}, Databases: []Database{}, Moves: []Clearance{}}
	f.Object, f.Ending = object, EndsWell
	return f
}

// nodes also returns a name that is neither a node's nor that of a deleted node which some replica needs, if there is one.
func (c *Checker) nodes(names []string, selection *Selection) (f NodeForecast, unknown string) {
	f = newNodeForecast(store.Key{Kind: store.KindNode, Name: cmp.Or(names...)}, names)
	if !c.sees(&f.Forecast, append(slices.Clip(placementKinds), store.KindRequest)...) {
		return f, ""
	}
	d := newDeparture(c, names)
	d.selection = selection
	f.Replicas = append(f.Replicas, lists.Filter(d.replicas(), selection.includes)...)
	if slices.ContainsFunc(f.Replicas, func(r Resident) bool { return r.pod != nil && c.hasUnseenVolume(r.pod) }) {
		f.Replicas = f.Replicas[:0]
		f.add(outOfView(store.KindClaim, store.KindVolume))
		return f, ""
	}
	for _, name := range names {
		if c.view.Node(name) != nil {
			continue
		}
		if f.note(wording.NodeNoLongerExists{Node: name}); !slices.ContainsFunc(f.Replicas, func(r Resident) bool { return r.Node == name }) {
			unknown = name
		}
	}
	d.strandLocal(&f)
	d.leaveData(&f)
	d.reschedule(&f)
	d.judgeDatabases(&f)
	d.checkRepositories(&f)
	f.Moves = append(f.Moves, d.moves(f.Replicas)...)
	return f, unknown
}

// departure is some nodes that take no more pods. One that has been deleted has only its name.
type departure struct {
	*Checker
	nodes   []*store.Node
	leaving map[string]bool
	// named holds the nodes by their names and by the values of their labels.
	named map[string][]*store.Node
	// closed is the world in which they are cordoned. They are not Ready either, so that no toleration leads back to them.
	closed placement.World
	// selection is nil in a check, which covers every replica.
	selection *Selection
}

func newDeparture(c *Checker, names []string) departure {
	d := departure{Checker: c, leaving: map[string]bool{}, named: map[string][]*store.Node{}, closed: c.view.World()}
	for _, name := range names {
		node := c.view.Node(name)
		if node == nil {
			node = &store.Node{Meta: store.Meta{Name: name}, Labels: map[string]string{corev1.LabelHostname: name}}
		} else {
			closed := *node
			closed.Cordoned, closed.Ready = true, false
			d.closed = d.closed.WithNode(&closed)
		}
		d.nodes, d.leaving[name] = append(d.nodes, node), true
		for _, value := range lists.SortedUnique(append(slices.Collect(maps.Values(node.Labels)), name)) {
			d.named[value] = append(d.named[value], node)
		}
	}
	return d
}

func (d departure) names() []string {
	return lists.Map(d.nodes, func(node *store.Node) string { return node.Name })
}

// place names one of the nodes in a sentence.
func (d departure) place(node string) wording.DepartingNode {
	return wording.DepartingNode{Name: node, Only: len(d.nodes) == 1}
}

// elsewhere leaves out the verdicts of the departing nodes.
func (d departure) elsewhere(fits view.Fits) view.Fits {
	return lists.Filter(fits, func(fit placement.Fit) bool { return !d.leaving[fit.Node.Name] })
}

// strandLocal covers the replicas whose volumes are on the node's own disk.
func (d departure) strandLocal(f *NodeForecast) {
	for i := range f.Replicas {
		r := &f.Replicas[i]
		if r.Volume != nodeLocal {
			continue
		}
		r.Drain, r.Loss = Stranded, Stranded
		found := finding(Sticks, model.Reason(placement.VolumeElsewhere),
			wording.VolumeOnDepartingNode{Namespace: r.Namespace, Pod: r.Name, Place: d.place(r.Node)})
		switch {
		case r.pod == nil && len(r.Copies) > 0:
			found = found.also(wording.StoppedCopiesUnknown)
		case r.pod == nil:
			r.Loss, found.Ending, found.Reason = LastCopyLost, RisksData, model.NoOtherCopy
			found = found.also(wording.StoppedWithoutCopy)
		case len(r.Copies) == 0:
			r.Loss, found.Ending, found.Reason = LastCopyLost, RisksData, model.NoOtherCopy
			found = found.also(wording.NodeMayHoldOnlyCopy{Backup: diagnose.NewestBackup(d.view, r.pod)})
		case !r.group.Replicated:
			r.Loss = FateUnknown
			found = found.also(wording.PeersMayDiffer)
		}
		f.add(found)
	}
}

// untiedData says where a replica keeps data that neither follows its pod nor holds the pod on the node; or is nil.
func (d departure) untiedData(r *Resident) model.Phrase {
	if r.Volume == nodeLocal {
		return nil
	}
	return kubeblocks.UntiedData(d.view, r.pod)
}

// leaveData covers the replicas that the scheduler would place elsewhere, without their data.
func (d departure) leaveData(f *NodeForecast) {
	for i := range f.Replicas {
		r := &f.Replicas[i]
		where := d.untiedData(r)
		if where == nil {
			continue
		}
		r.Drain, r.Loss = FateUnknown, FateUnknown
		found := finding(CannotTell, dataStays, wording.DataStaysBehind{Namespace: r.Namespace, Pod: r.Name, Where: where})
		if len(r.Copies) == 0 {
			r.Drain, r.Loss, found.Ending = LastCopyLost, LastCopyLost, RisksData
			found = found.also(wording.NodeMayHoldOnlyCopy{Backup: diagnose.NewestBackup(d.view, r.pod)})
		}
		f.add(found)
	}
}

// evicted returns the pod that takes the place of one that is evicted, with the same volumes.
func (c *Checker) evicted(pod *store.Pod) forecast.FutureReplica {
	next := view.Pinned(pod, "")
	if workload := kubeblocks.WorkloadOf(c.view.Snap, pod); workload != nil {
		next = kubeblocks.Remade(pod, workload)
		if pin := workload.Pins[pod.Name]; pin != "" {
			next = view.Pinned(next, pin)
		}
	}
	next.Deleting = false
	return forecast.FutureReplica{Component: pod.Namespace + "/" + pod.Owner.Name, Database: next}
}

// reschedule covers the rest, which can take their volumes with them.
func (d departure) reschedule(f *NodeForecast) {
	var pods []*store.Pod
	for i, r := range f.Replicas {
		if r.Drain == "" {
			pods, f.Replicas[i].Drain, f.Replicas[i].Loss = append(pods, r.pod), Rescheduled, Rescheduled
		}
	}
	residents := lists.Map(f.Replicas, func(r Resident) *store.Pod { return r.pod })
	onNode := lists.Filter(residents, func(pod *store.Pod) bool { return pod != nil })
	world := d.closed.Without(onNode...)
	left := d.unplaceable(forecast.Question{World: world, Replicas: lists.Map(pods, d.evicted)})
	options := func(pod *store.Pod) []string {
		return d.view.Fits(world, d.evicted(pod).Database).Fitting().NodeNames()
	}
	// A pod that loses a node to another might as well have won it.
	contested := map[string]bool{}
	for _, pod := range lists.Filter(pods, func(pod *store.Pod) bool { return left[store.KeyOf(pod)].ByChance }) {
		for _, node := range options(pod) {
			contested[node] = true
		}
	}
	for i, r := range f.Replicas {
		found, isLeft := left[r.key()]
		if !isLeft {
			if r.Drain == Rescheduled && len(contested) > 0 &&
				slices.ContainsFunc(options(r.pod), func(node string) bool { return contested[node] }) {
				f.Replicas[i].Drain, f.Replicas[i].Loss = FateUnknown, FateUnknown
			}
			continue
		}
		fate := Stranded
		if found.Ending == CannotTell {
			fate = FateUnknown
		}
		f.Replicas[i].Drain, f.Replicas[i].Loss = fate, fate
		f.add(found)
	}
}

func (r Resident) key() store.Key {
	return store.Key{Kind: store.KindPod, Namespace: r.Namespace, Name: r.Name}
}

// unplaceable takes replicas out of a question until the rest are proven, and returns why it took out each.
func (d departure) unplaceable(q forecast.Question) map[store.Key]Finding {
	left := map[store.Key]Finding{}
	leave := func(pod *store.Pod, found Finding) {
		left[store.KeyOf(pod)] = found
		q.Replicas = lists.Filter(q.Replicas, func(r forecast.FutureReplica) bool { return store.KeyOf(r.Database) != store.KeyOf(pod) })
	}
	for _, r := range q.Replicas {
		if pod := r.Database; !diagnose.KnowsScheduler(pod.Spec.SchedulerName) {
			leave(pod, otherScheduler(pod))
		} else if !d.view.Fits(q.World, pod).Any() {
			leave(pod, d.stranded(q.World, pod, false))
		}
	}
	for len(q.Replicas) > 0 {
		switch answer := forecast.Ask(d.view, q); {
		case answer.Undecided:
			found := tooLarge(q)
			for _, r := range q.Replicas {
				leave(r.Database, found)
			}
		case answer.Failure != nil:
			leave(answer.Failure.Pod, d.stranded(answer.Failure.World, answer.Failure.Pod, true))
		default:
			return left
		}
	}
	return left
}

func (d departure) stranded(world placement.World, pod *store.Pod, byChance bool) Finding {
	u, name := diagnose.ExamineIn(d.view, world, pod), pod.Namespace+"/"+pod.Name
	fits := d.elsewhere(u.Fits)
	if found, doubted := unmodelled(name, pod.Namespace, fits); doubted {
		return found
	}
	cause := wording.NoOtherNode{Pod: pod, Alone: len(fits) == 0, ByChance: byChance}
	if !cause.Alone {
		cause.Obstacles = diagnose.Obstacles(pod.Namespace, fits)
	}
	found := finding(Sticks, model.DatabaseWouldNotFit, cause)
	found.ByChance = byChance
	return withNewNode(found, u)
}

// checkRepositories finds the Backups that would be lost with the node.
func (d departure) checkRepositories(f *NodeForecast) {
	if slices.Contains(d.gaps.Forbidden, store.KindBackup) {
		f.note(wording.BackupsUnlisted)
	}
	judged := map[store.Key]bool{}
	for backup := range store.All[*store.Backup](d.view.Snap) {
		key := store.Key{Kind: store.KindClaim, Namespace: backup.Namespace, Name: backup.RepoClaim}
		if backup.RepoClaim == "" || judged[key] {
			continue
		}
		judged[key] = true
		if claim, found := d.view.Snap.Get(key).(*store.Claim); found && d.onOwnDisk(claim) {
			f.note(wording.BackupsOnDisk{Namespace: claim.Namespace, Claim: claim.Name, Place: d.place(d.nodeOfDisk(claim))})
		}
	}
}
