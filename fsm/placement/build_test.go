package placement_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

const (
	host = corev1.LabelHostname
	zone = corev1.LabelTopologyZone
	gi   = int64(1) << 30
)

type facts = []store.Fact

// node is Ready, with 4 cores, 8Gi and 10 pod slots. Its zone is the first letter of its name.
func node(name string, changes ...func(*store.Node)) *store.Node {
	n := &store.Node{
		Meta: store.Meta{Name: name}, Labels: map[string]string{host: name, zone: name[:1]},
		Ready: true, Allocatable: store.Resources{CPU: 4000, Memory: 8 * gi, Storage: 10 * gi}, MaxPods: 10,
	}
	return changed(n, changes)
}

func changed[T any](value *T, changes []func(*T)) *T {
	for _, change := range changes {
		change(value)
	}
	return value
}

func unzoned(n *store.Node) { delete(n.Labels, zone) }

func tainted(key, value string, effect corev1.TaintEffect) func(*store.Node) {
	return func(n *store.Node) { n.Taints = append(n.Taints, corev1.Taint{Key: key, Value: value, Effect: effect}) }
}

// world has the nodes a1, a2 and b1, unless more replaces them.
func world(more ...store.Fact) placement.World { return placement.On(snapshot(more...)) }

func snapshot(more ...store.Fact) *store.Snapshot {
	return store.New(append(facts{node("a1"), node("a2"), node("b1")}, more...)...).Snapshot()
}

type podOption = func(*store.Pod)

// pod takes "name", in the namespace "ns", or "namespace/name".
func pod(name string, options ...podOption) *store.Pod {
	namespace, short, qualified := strings.Cut(name, "/")
	if !qualified {
		namespace, short = "ns", name
	}
	return changed(&store.Pod{Meta: store.Meta{Namespace: namespace, Name: short}, Spec: new(store.PodSpec)}, options)
}

func on(node string) podOption        { return func(p *store.Pod) { p.Node = node } }
func nominated(node string) podOption { return func(p *store.Pod) { p.Nominated = node } }
func labelled(labels store.Labels) podOption {
	return func(p *store.Pod) { p.Labels = labels }
}
func mounting(claims ...string) podOption { return func(p *store.Pod) { p.Claims = claims } }
func asking(r store.Resources) podOption  { return func(p *store.Pod) { p.Spec.Requests = r } }
func cpu(thousandths int64) podOption     { return asking(store.Resources{CPU: thousandths}) }
func terminating(p *store.Pod)            { p.Deleting = true }
func finished(p *store.Pod)               { p.Phase = corev1.PodSucceeded }

func selecting(labels store.Labels) podOption {
	return func(p *store.Pod) { p.Spec.NodeSelector = labels.Map() }
}

func tolerating(t corev1.Toleration) podOption {
	return func(p *store.Pod) { p.Spec.Tolerations = append(p.Spec.Tolerations, t) }
}

func port(ip string, protocol corev1.Protocol, number int32) podOption {
	return func(p *store.Pod) { p.Spec.HostPorts = []store.HostPort{{IP: ip, Protocol: protocol, Port: number}} }
}

func affinityOf(p *store.Pod) *corev1.Affinity {
	if p.Spec.Affinity == nil {
		p.Spec.Affinity = new(corev1.Affinity)
	}
	return p.Spec.Affinity
}

func requiring(nodes *corev1.NodeSelector) podOption {
	return func(p *store.Pod) {
		affinityOf(p).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: nodes}
	}
}

func nodesWhere(key string, operator corev1.NodeSelectorOperator, values ...string) *corev1.NodeSelector {
	requirements := []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}
	term := corev1.NodeSelectorTerm{MatchExpressions: requirements}
	if key == metav1.ObjectNameField {
		term = corev1.NodeSelectorTerm{MatchFields: requirements}
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}}
}

func near(terms ...corev1.PodAffinityTerm) podOption {
	return func(p *store.Pod) {
		affinityOf(p).PodAffinity = &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	}
}

func awayFrom(terms ...corev1.PodAffinityTerm) podOption {
	return func(p *store.Pod) {
		affinityOf(p).PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}
	}
}

func selector(text string) *metav1.LabelSelector {
	parsed, err := metav1.ParseToLabelSelector(text)
	if err != nil {
		panic(err)
	}
	return parsed
}

func term(pods, key string, changes ...func(*corev1.PodAffinityTerm)) corev1.PodAffinityTerm {
	return *changed(&corev1.PodAffinityTerm{LabelSelector: selector(pods), TopologyKey: key}, changes)
}

func inNamespaces(names ...string) func(*corev1.PodAffinityTerm) {
	return func(t *corev1.PodAffinityTerm) { t.Namespaces = names }
}

func inNamespacesWhere(text string) func(*corev1.PodAffinityTerm) {
	return func(t *corev1.PodAffinityTerm) { t.NamespaceSelector = selector(text) }
}

func spreading(pods, key string, changes ...func(*corev1.TopologySpreadConstraint)) podOption {
	return func(p *store.Pod) {
		p.Spec.Spread = append(p.Spec.Spread, *changed(&corev1.TopologySpreadConstraint{
			MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: selector(pods),
		}, changes))
	}
}

// class waits for a pod, and provisions through the driver "csi".
func class(changes ...func(*store.StorageClass)) *store.StorageClass {
	return changed(&store.StorageClass{Meta: store.Meta{Name: "fast"}, Provisioner: "csi", WaitsForPod: true}, changes)
}

func allowing(key string, values ...string) func(*store.StorageClass) {
	return func(c *store.StorageClass) {
		c.AllowedTopologies = append(c.AllowedTopologies, corev1.TopologySelectorTerm{
			MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: key, Values: values}},
		})
	}
}

func claim(name string, changes ...func(*store.Claim)) *store.Claim {
	return changed(
		&store.Claim{Meta: store.Meta{Namespace: "ns", Name: name}, ClaimSpec: store.ClaimSpec{Class: "fast", Bytes: 2 * gi}},
		changes,
	)
}

func boundTo(volume string) func(*store.Claim) {
	return func(c *store.Claim) { c.Volume, c.Bound = volume, true }
}

func modes(modes ...corev1.PersistentVolumeAccessMode) func(*store.Claim) {
	return func(c *store.Claim) { c.AccessModes = modes }
}

func volume(name string, changes ...func(*store.Volume)) *store.Volume {
	return changed(&store.Volume{Meta: store.Meta{Name: name}, Class: "fast", Driver: "csi"}, changes)
}

func tiedTo(key string, values ...string) func(*store.Volume) {
	return func(v *store.Volume) { v.Affinity = nodesWhere(key, corev1.NodeSelectorOpIn, values...) }
}

func zoned(labels store.Labels) func(*store.Volume) {
	return func(v *store.Volume) { v.Zones = labels }
}

// verdicts returns, node by node, "ok" or the reasons joined by "+". Check must agree with Diagnose on each.
func verdicts(t *testing.T, w placement.World, p *store.Pod) string {
	t.Helper()
	var all []string
	for _, fit := range w.Diagnose(p) {
		require.Equal(t, fit, w.Check(p, fit.Node.Name))
		var reasons []string
		for _, blocker := range fit.Blockers {
			require.NotEmpty(t, blocker.Summary)
			reasons = append(reasons, string(blocker.Reason))
		}
		if fit.OK() {
			reasons = []string{"ok"}
		}
		all = append(all, strings.Join(reasons, "+"))
	}
	return strings.Join(all, " ")
}

// cases gives, for a pod among some facts, the verdicts on a1, a2 and b1.
type cases map[string]struct {
	facts facts
	pod   *store.Pod
	want  string
}

func (c cases) run(t *testing.T) {
	for name, test := range c {
		t.Run(name, func(t *testing.T) { require.Equal(t, test.want, verdicts(t, world(test.facts...), test.pod)) })
	}
}

func thrice(verdict string) string { return verdict + " " + verdict + " " + verdict }
