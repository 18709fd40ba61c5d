package forecast

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// arrangement is the choices that the scheduler has made so far. It is a value.
type arrangement struct {
	// world holds the volumes and database pods. Restore pods are added only when a sibling is judged.
	world placement.World
	// replicas is in the order of the question's.
	replicas []*progress
	// bindings are the pods that have got a node since the start, in order.
	bindings []*store.Pod
}

// progress is how far one replica has come. Its fields name nodes.
type progress struct {
	restoreNode, databaseNode string
	// stopped is whether a rolling update has deleted its outgoing pod.
	stopped bool
	// volumeNodes holds, for each claim, the node that a new volume with a tie was made for.
	volumeNodes []string
}

func (a arrangement) with(i int, change func(*progress)) arrangement {
	changed := *a.replicas[i]
	changed.volumeNodes = slices.Clone(changed.volumeNodes)
	change(&changed)
	a.replicas = slices.Clone(a.replicas)
	a.replicas[i] = &changed
	return a
}

// provisioned makes the volume of a replica's claim for a node, unless it has one.
func (s *search) provisioned(a arrangement, i, claim int, node *store.Node) arrangement {
	c := s.Replicas[i].Claims[claim]
	if a.world.Claim(c.Namespace, c.Name).Bound {
		return a
	}
	a.world = a.world.Provisioned(c, node)
	if a.world.Reach(c.Class).Reach == placement.Free {
		return a
	}
	return a.with(i, func(p *progress) { p.volumeNodes[claim] = node.Name })
}

// bound gives one of a replica's pods a node, and makes there the volumes that it mounts.
func (s *search) bound(a arrangement, i int, pod *store.Pod, node *store.Node) arrangement {
	for claim, c := range s.Replicas[i].Claims {
		if slices.Contains(pod.Claims, c.Name) {
			a = s.provisioned(a, i, claim, node)
		}
	}
	if pod.Node == "" {
		a.bindings = append(slices.Clip(a.bindings), view.On(pod, node.Name))
	}
	return a
}

func (s *search) withRestorePod(a arrangement, i int, node *store.Node) arrangement {
	return s.bound(a, i, s.Replicas[i].RestorePod, node).with(i, func(p *progress) { p.restoreNode = node.Name })
}

func (s *search) withDatabase(a arrangement, i int, node *store.Node) arrangement {
	a = s.bound(a, i, s.Replicas[i].Database, node).with(i, func(p *progress) { p.databaseNode = node.Name })
	a.world = a.world.With(view.On(s.Replicas[i].Database, node.Name))
	return a
}

// awaitsRoll holds for a replica whose outgoing pod is still there.
func (s *search) awaitsRoll(a arrangement, i int) bool {
	return s.Replicas[i].Outgoing != nil && !a.replicas[i].stopped
}

func (s *search) withoutOutgoing(a arrangement, i int) arrangement {
	a.world = a.world.Without(s.Replicas[i].Outgoing)
	return a.with(i, func(p *progress) { p.stopped = true })
}

func (s *search) awaitsRestorePod(a arrangement, i int) bool {
	return s.Replicas[i].RestorePod != nil && a.replicas[i].restoreNode == ""
}

// anyReplica reports whether the index of some replica passes a test.
func (s *search) anyReplica(test func(j int) bool) bool {
	for j := range s.Replicas {
		if test(j) {
			return true
		}
	}
	return false
}

// siblings returns the restore pods that are on their nodes while that of a replica is scheduled.
func (s *search) siblings(a arrangement, i int) []*store.Pod {
	var pods []*store.Pod
	for j, other := range s.Replicas {
		if s.waitsForSiblings(a, j) && other.Restore == s.Replicas[i].Restore {
			pods = append(pods, view.On(other.RestorePod, a.replicas[j].restoreNode))
		}
	}
	return pods
}

// waitsForSiblings holds for a replica whose restore pod has a node while others of its Parallel Restore have none.
func (s *search) waitsForSiblings(a arrangement, i int) bool {
	r := s.Replicas[i]
	if r.RestorePod == nil || r.Serial || r.RestorePod.Finished() || a.replicas[i].restoreNode == "" {
		return false
	}
	return s.anyReplica(func(j int) bool { return s.Replicas[j].Restore == r.Restore && s.awaitsRestorePod(a, j) })
}

// footprint is what still matters of a replica in an arrangement: a text, and nodes in a fixed order.
type footprint struct {
	text  string
	nodes []string
}

func (s *search) footprintOf(a arrangement, i int) footprint {
	r, p := s.Replicas[i], a.replicas[i]
	f := footprint{text: strconv.Itoa(s.shapes[i])}
	onNode := func(role, node string) {
		f.text += " " + role + ":" + strconv.Itoa(s.groupOf[node])
		f.nodes = append(f.nodes, node)
	}
	if p.databaseNode != "" {
		onNode("database", p.databaseNode)
		return f
	}
	if s.awaitsRoll(a, i) {
		onNode("outgoing", r.Outgoing.Node)
	}
	if s.waitsForSiblings(a, i) {
		onNode("restoring", p.restoreNode)
	} else if p.restoreNode != "" {
		f.text += " restored"
	}
	for claim, node := range p.volumeNodes {
		if node == "" {
			f.text += " -"
		} else if domain := a.world.Reach(r.Claims[claim].Class).Domain(s.view.Node(node)); domain == node {
			onNode("volume", node)
		} else {
			f.text += " " + domain
		}
	}
	return f
}

// key is equal for two arrangements only if they differ by a swap of like replicas and of like nodes.
// It also returns the nodes that are in use, and so no longer like the rest of their group.
func (s *search) key(footprints []footprint) (key string, used []string) {
	var b strings.Builder
	for _, f := range slices.SortedFunc(slices.Values(footprints), compareFootprints) {
		b.WriteString(f.text)
		for _, node := range f.nodes {
			if !slices.Contains(used, node) {
				used = append(used, node)
			}
			fmt.Fprintf(&b, " #%d", slices.Index(used, node))
		}
		b.WriteByte('\n')
	}
	return b.String(), used
}

func compareFootprints(a, b footprint) int {
	return cmp.Or(cmp.Compare(a.text, b.text), slices.Compare(a.nodes, b.nodes))
}

// podShape is all that placement can see of a pod, apart from its name.
type podShape struct {
	Spec     *store.PodSpec
	Labels   []string
	HeldOpen bool
	// Shared are the claims that are not the replica's own.
	Shared []string
	// Verdicts holds the reasons against one node of each group, which take in the pod's bound volumes.
	Verdicts [][]placement.Reason
}

// numberShapes gives the same number to replicas that can take each other's place.
func (s *search) numberShapes(base placement.World) []int {
	var selected, texts []string
	for _, pod := range s.pods {
		selected = append(selected, kubeblocks.SelectedLabels(&pod.Spec.Policy)...)
	}
	for _, r := range s.Replicas {
		if r.Outgoing != nil {
			selected = append(selected, kubeblocks.SelectedLabels(&r.Outgoing.Spec.Policy)...)
		}
	}
	selected = lists.SortedUnique(selected)
	shapes := make([]int, len(s.Replicas))
	for i, r := range s.Replicas {
		if s.view.Abandoned() {
			break
		}
		parts := []any{r.Component, r.Later, r.Stage, r.Turn, r.Restore, r.Serial, r.RestoreTurn}
		for _, claim := range r.Claims {
			parts = append(parts, claim.ClaimSpec, claim.Bound, claim.UID == "")
		}
		for _, pod := range []*store.Pod{r.RestorePod, r.Database, r.Outgoing} {
			parts = append(parts, s.shapeOf(base, r, pod, selected))
		}
		text, _ := json.Marshal(parts) // facts hold only strings, numbers and booleans
		if !slices.Contains(texts, string(text)) {
			texts = append(texts, string(text))
		}
		shapes[i] = slices.Index(texts, string(text))
	}
	return shapes
}

func (s *search) shapeOf(base placement.World, r FutureReplica, pod *store.Pod, selected []string) *podShape {
	if pod == nil {
		return nil
	}
	shape := &podShape{Spec: pod.Spec, HeldOpen: pod.HeldOpen}
	for _, key := range selected {
		if value, set := pod.Labels.Lookup(key); set {
			shape.Labels = append(shape.Labels, key+"="+value)
		}
	}
	shape.Shared = lists.Filter(pod.Claims, func(name string) bool {
		return !slices.ContainsFunc(r.Claims, func(own *store.Claim) bool { return own.Name == name })
	})
	for _, fit := range s.view.FitsAmong(base, pod, s.candidates(nil)) {
		shape.Verdicts = append(shape.Verdicts, lists.Map(fit.Blockers, func(b placement.Blocker) placement.Reason { return b.Reason }))
	}
	return shape
}
