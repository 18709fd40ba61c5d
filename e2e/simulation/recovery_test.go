package simulation

import (
	"encoding/json"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// driverLabel names a node as a CSI driver does, which labels it only once the driver runs there.
	driverLabel = "disks.example.com/node"
	// podGC is the longest that a deleted node's pods stay.
	podGC = 10 * time.Second
)

var notReady = corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}

// recoveryModel is a database whose nodes go and return, with a KubeBlocks that takes up the requests that berth makes.
type recoveryModel struct {
	*rebuildModel
	// homes holds the hostname of each replica's first node, and goneAt when each hostname last had a Node.
	homes  map[string]string
	goneAt map[string]time.Time
	// begun and asked count the moves and the requests that recovery has made for each replica.
	begun, asked map[string]int
	engine       string
	// undone is whether a move has been given up.
	undone bool
	// spareAbandoned is whether berth has named the retained volume of a spare that something else removed, and left it.
	spareAbandoned bool
	// triggers are told of each step of a move, until they report that they have fired.
	triggers []func(model.Verb) bool
	// rejects has KubeBlocks fail each request at once.
	rejects bool
}

// newRecovery has two or three replicas from n1 on, of five nodes. Either of the first two is the primary.
func newRecovery(w *world, class string) *recoveryModel { return newDatabase(w, class, 5) }

func newDatabase(w *world, class string, nodes int) *recoveryModel {
	w.addNodes(nodes, class)
	r := &rebuildModel{
		instanceSet: instanceSet{world: w, class: class, roles: withPrimary, minReadySeconds: pick[int32](w, 0, 0, 10)},
		replicas:    pick(w, 2, 3), old: member(rebuilt, 1), ready: true, leader: member(rebuilt, w.rng.IntN(2)),
	}
	if w.chance(0.5) {
		r.spread()
	}
	return r.takingRequests()
}

func (r *rebuildModel) takingRequests() *recoveryModel {
	w := r.world
	w.recovery = &recoveryModel{
		rebuildModel: r, engine: anyEngine(w),
		homes: map[string]string{}, goneAt: map[string]time.Time{}, begun: map[string]int{}, asked: map[string]int{},
	}
	return w.recovery
}

// start makes the database, and has KubeBlocks keep its phase.
func (m *recoveryModel) start() {
	m.settle()
	for _, pod := range m.databasePods() {
		m.homes[pod.Name] = pod.Node
	}
	m.startController(m.reportPhase)
	if len(m.roles.top) > 0 {
		m.holdData(m.engine)
		m.startScaling()
	}
}

// optIn starts the database with recovery on, and makes the faults last until berth is due to act.
func (m *recoveryModel) optIn() {
	m.start()
	m.settings.RecoverAfter = pick(m.world, 20*time.Second, 45*time.Second, 10*time.Minute)
	m.faultsEnd = m.faultsEnd.Add(m.settings.RecoverAfter + podGC)
	edit(m.world, m.clusterFact(), func(c *store.Cluster) { c.Recover = true })
	if m.class == local && m.chance(0.4) {
		m.tieByDriverLabel()
	}
}

func (m *recoveryModel) clusterFact() *store.Cluster { return get[*store.Cluster](m.world, rebuilt) }

func (m *recoveryModel) tieByDriverLabel() {
	for _, node := range all[*store.Node](m.world) {
		edit(m.world, node, func(n *store.Node) { n.Labels = withPin(n.Labels, driverLabel, n.Name) })
	}
	for _, volume := range all[*store.Volume](m.world) {
		edit(m.world, volume, func(v *store.Volume) {
			v.Affinity = v.Affinity.DeepCopy()
			v.Affinity.NodeSelectorTerms[0].MatchExpressions[0].Key = driverLabel
		})
	}
}

func (m *recoveryModel) reportPhase() bool {
	phase := "Running"
	if m.readyPods() < int(m.workload().Replicas) {
		phase = "Updating"
	}
	if m.component().Phase != phase {
		return edit(m.world, m.component(), func(c *store.Component) { c.Phase = phase })
	}
	return m.clusterFact().Phase != phase && edit(m.world, m.clusterFact(), func(c *store.Cluster) { c.Phase = phase })
}

func (w *world) nodeWithHostname(hostname string) *store.Node {
	for _, node := range all[*store.Node](w) {
		if node.Labels[corev1.LabelHostname] == hostname {
			return node
		}
	}
	return nil
}

// lose deletes a Node, and returns it. Its pods may look Ready until they are collected.
func (m *recoveryModel) lose(hostname string) *store.Node {
	node := m.nodeWithHostname(hostname)
	for _, pod := range where(m.databasePods(), func(p *store.Pod) bool { return p.Node == node.Name && m.data != nil }) {
		m.data.beforeFailure(pod)
	}
	m.remove(node)
	m.goneAt[hostname] = m.now
	for _, pod := range where(all[*store.Pod](m.world), func(p *store.Pod) bool { return p.Node == node.Name }) {
		if m.chance(0.5) {
			m.setReady(pod, false)
		}
		m.later(pod, m.upTo(podGC), func(pod *store.Pod) { m.remove(pod) })
	}
	return node
}

// bringBack registers a lost machine again, perhaps under another name. Unless it is ready, it has no driver yet.
func (m *recoveryModel) bringBack(lost *store.Node, ready bool) {
	m.saw(nodeReturned)
	node := *lost
	node.Meta, node.Ready = store.Meta{Name: pick(m.world, lost.Name, lost.Name+"-again")}, ready
	if !ready {
		node.Labels, node.Taints = withPin(node.Labels, driverLabel, ""), []corev1.Taint{notReady}
	}
	create(m.world, &node)
}

// nearDeadline lets something happen once: within seconds of the end of the wait, or between two steps of berth's action.
func (m *recoveryModel) nearDeadline(happen func()) {
	done := false
	once := func() {
		if !done {
			done = true
			happen()
		}
	}
	if m.chance(0.3) {
		m.after(m.settings.RecoverAfter+m.upTo(podGC), once)
		return
	}
	m.berth.interruption, m.berth.interruptIn = once, m.rng.IntN(pick(m.world, 12, 30))
	m.after(m.settings.RecoverAfter+2*time.Minute, once)
}

// createRequest is the one write that no resourceVersion guards.
func (t *task) createRequest(pod store.Fact) error {
	if err := t.request(writeRequest); err != nil {
		return err
	}
	request := t.parseRequest(t.action.Manifest)
	switch {
	case t.inject(writeFailed, t.berth.writeFaults):
		t.mayFail = true
		return apierrors.NewInternalError(errQuoting)
	case get[*store.Request](t.world, request.Name) != nil:
		return apierrors.NewAlreadyExists(schema.GroupResource{}, request.Name)
	case !t.judge(pod):
	case request.Type == "Switchover":
		t.recovery.switchOver(request, t.action.Manifest)
	default:
		t.recovery.submit(request)
	}
	if t.inject(replyLost, t.berth.writeFaults) {
		t.mayFail = true
		return pick[error](t.world, io.ErrUnexpectedEOF, apierrors.NewInternalError(errQuoting))
	}
	return nil
}

// parseRequest reads the text that berth sends.
func (w *world) parseRequest(text json.RawMessage) *store.Request {
	var manifest struct {
		Metadata metav1.ObjectMeta
		Spec     rebuildSpec
	}
	if err := json.Unmarshal(text, &manifest); err != nil {
		w.fail(provenFirst, "the simulation cannot read the request %s", text)
	}
	meta, spec := manifest.Metadata, manifest.Spec
	request := &store.Request{
		Meta: store.Meta{Namespace: meta.Namespace, Name: meta.Name}, Type: spec.Type, Cluster: spec.ClusterName, Force: spec.Force,
		MadeFor: store.Purpose(meta.Labels[store.LabelMadeFor]), Moves: meta.Annotations[store.AnnotationMoves],
	}
	for _, from := range spec.RebuildFrom {
		for _, instance := range from.Instances {
			item := store.RebuildItem{Part: from.ComponentName, Instance: instance.Name, Target: instance.TargetNodeName, InPlace: from.InPlace}
			request.Rebuilds = append(request.Rebuilds, item)
		}
	}
	return request
}

// submit stores a rebuild request. KubeBlocks fails one that is not forced if the replica or its component is well.
func (m *recoveryModel) submit(request *store.Request) {
	create(m.world, request)
	m.after(m.lag(m.kubelets.pace, managerStalled), func() {
		pending, old := get[*store.Request](m.world, request.Name), get[*store.Pod](m.world, request.Rebuilds[0].Instance)
		if pending == nil || pending.Ended() {
			return
		}
		well := old != nil && m.available(old) || m.component().Phase == "Running"
		if m.rejects || well && !request.Force {
			m.endRequest(request.Name, "Failed")
			return
		}
		edit(m.world, pending, func(r *store.Request) { r.Phase = "Running" })
		m.carryOut(get[*store.Request](m.world, request.Name))
	})
}

func (w *world) endRequest(name, phase string) {
	edit(w, get[*store.Request](w, name), func(r *store.Request) { r.Phase, r.Completed = phase, w.second() })
}

// recovered is the goal of a replica that berth must rebuild. A recovery has one attempt, which a setback after its charge can use up.
func (m *recoveryModel) recovered() goal {
	return goal{reached: m.finished, calledOff: func() bool {
		counted := len(m.clusterFact().Ledger.Operations) > len(m.begun)
		spent := counted && m.setbacks > m.setbacksAtCharge && m.berth.warned[model.RecoveryFailed]
		if spent {
			m.saw(attemptsSpent)
		}
		undone := m.undone && m.seen[clusterTurned] && m.berth.warned[model.RecoveryFailed]
		if undone {
			m.saw(recoveryUndone)
		}
		return spent || undone
	}}
}

// recoveredUnless also lets berth refuse, if it gives one of some reasons.
func (m *recoveryModel) recoveredUnless(reasons ...model.Reason) goal {
	g := m.recovered()
	g.reasons = reasons
	return g
}

// onLiveNodes returns the pods whose node is among some, and Ready.
func onLiveNodes(pods []*store.Pod, nodes []*store.Node) []*store.Pod {
	return where(pods, func(pod *store.Pod) bool {
		return slices.ContainsFunc(nodes, func(node *store.Node) bool { return node.Name == pod.Node && node.Ready })
	})
}

// primaryHasCopy is rule 9 for a rebuild that berth starts itself.
func (m *recoveryModel) primaryHasCopy(of string, pods []*store.Pod, nodes []*store.Node) bool {
	return len(m.roles.top) > 0 && m.survivor(of, onLiveNodes(pods, nodes))
}
