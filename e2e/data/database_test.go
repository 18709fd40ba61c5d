//go:build data

package data

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
)

// shape describes a Cluster. By default it has two replicas that must be apart, on volumes that stay on their nodes.
type shape struct {
	product         product
	name, namespace string
	replicas        int
	class           string
	annotations     map[string]string
	tls             bool
	// templated makes the replicas from an instance template, which berth rebuilds in place.
	templated bool
	// mayShare leaves out the anti-affinity, and apartFrom makes it name another Cluster.
	mayShare  bool
	apartFrom string
	// onlyOn limits the replicas to some nodes, and oneOn draws one of them to a node.
	onlyOn []string
	oneOn  string
	// sentinelsOn and sentinelOn do the same for the Sentinels, and standalone leaves those out.
	sentinelsOn []string
	sentinelOn  string
	standalone  bool
}

// database is a Cluster, and the rows that it has acknowledged.
type database struct {
	shape
	ledger
	manifest          string
	password, service string
}

const firstRows = 20000

// order creates a Cluster that lasts as long as the test, and does not wait.
func order(t *testing.T, s shape) *database {
	t.Helper()
	s.name, s.replicas, s.class = cmp.Or(s.name, "orders"), cmp.Or(s.replicas, 2), cmp.Or(s.class, setting("LOCAL_CLASS", "local"))
	if s.namespace == "" {
		s.namespace = newNamespace(t)
	}
	affinity := placement(s.onlyOn, cmp.Or(s.apartFrom, s.name), s.product.name())
	if s.mayShare {
		affinity.PodAntiAffinity = nil
	}
	var manifest strings.Builder
	text, err := template.New("cluster.yaml").Funcs(template.FuncMap{"json": toJSON}).ParseFiles("testdata/cluster.yaml")
	require.NoError(t, err)
	require.NoError(t, text.Execute(&manifest, map[string]any{
		"Name": s.name, "Annotations": s.annotations, "Engine": s.product.name(), "Version": s.product.version(),
		"Replicas": s.replicas, "Class": s.class, "Templated": s.templated, "TLS": s.tls, "Standalone": s.standalone,
		"Affinity": drawnTo(s.oneOn, affinity), "SentinelAffinity": drawnTo(s.sentinelOn, placement(s.sentinelsOn, s.name, "redis-sentinel")),
	}))
	// A null would make each apply delete every annotation.
	d := &database{shape: s, manifest: strings.Replace(manifest.String(), "  annotations: null\n", "", 1)}
	d.apply(t)
	return d
}

func drawnTo(node string, affinity *corev1.Affinity) *corev1.Affinity {
	if node != "" {
		affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution = []corev1.PreferredSchedulingTerm{
			{Weight: 100, Preference: among(node)},
		}
	}
	return affinity
}

func among(names ...string) corev1.NodeSelectorTerm {
	requirement := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
	for _, name := range names {
		requirement.Values = append(requirement.Values, hostnames[name])
	}
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}
}

// apart keeps a pod among some nodes, and away from the pods that have the labels.
func apart(on []string, labels map[string]string) *corev1.Affinity {
	return &corev1.Affinity{
		NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{among(on...)}},
		},
		PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{
			{TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: labels}},
		}},
	}
}

func placement(on []string, cluster, component string) *corev1.Affinity {
	if on == nil {
		on = nodes
	}
	return apart(on, map[string]string{kb.LabelInstance: cluster, kb.LabelComponent: component})
}

// apply does what a sync from Git does.
func (d *database) apply(t *testing.T) {
	t.Helper()
	kubectl(t, d.manifest, "-n", d.namespace, "apply", "-f", "-")
}

// open waits until the database runs, and learns how to reach it.
func (d *database) open(t *testing.T) {
	t.Helper()
	d.waitRunning(t)
	d.service = get(t, services, d.namespace, d.component()+"-"+d.product.name()).Spec.ClusterIP
	if account := d.product.account(); account != "" {
		d.password = string(get(t, secrets, d.namespace, d.component()+"-account-"+account).Data["password"])
	}
}

// load opens the database, and returns once each replica holds its first rows.
func (d *database) load(t *testing.T) *database {
	t.Helper()
	d.open(t)
	numbers := make([]int, firstRows)
	for i := range numbers {
		numbers[i] = d.nextNumber()
	}
	require.NoError(t, retry(settling, func() error {
		_, err := ask(d, d.service, func(s server, ctx context.Context) (bool, error) { return true, s.insert(ctx, numbers...) })
		return err
	}))
	d.acknowledge(numbers...)
	d.requireRows(t)
	return d
}

func (d *database) waitRunning(t *testing.T) {
	t.Helper()
	require.NoError(t, retry(patience, func() error {
		phase, pods := get(t, kb.Clusters, d.namespace, d.name).Status.Phase, d.pods(t)
		ready := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool { return !kube.Ready(pod) || pod.Labels[kb.LabelRole] == "" })
		return unless(phase == kb.Running && len(ready) == len(pods), "%s is %s, with %d of %d ready", d.name, phase, len(ready), len(pods))
	}))
}

func (d *database) component() string { return d.name + "-" + d.product.name() }
func (d *database) engine() engine    { return d.product.(engine) }

// pods returns the replicas that are not terminating.
func (d *database) pods(t *testing.T) []*corev1.Pod {
	t.Helper()
	return slices.DeleteFunc(list(t, kube.Pods, d.namespace, kb.LabelWorkload+"="+d.component()), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || kube.OwnerKind(pod) != kb.InstanceSets.Name
	})
}

// findPrimary returns the replica that says it is the primary, if it has no rival and the Service leads to it.
func (d *database) findPrimary(t *testing.T) (*corev1.Pod, error) {
	t.Helper()
	var claimants, labelled []string
	var primary *corev1.Pod
	var failures error
	for _, pod := range d.pods(t) {
		says, err := ask(d, pod.Status.PodIP, server.isPrimary)
		if failures = errors.Join(failures, err); says {
			claimants, primary = append(claimants, pod.Name), pod
		}
		if role := pod.Labels[kb.LabelRole]; kube.Ready(pod) && (role == "primary" || role == "leader") {
			labelled = append(labelled, pod.Name)
		}
	}
	if len(claimants) != 1 || !slices.Equal(claimants, labelled) {
		return nil, errors.Join(fmt.Errorf("%v say that they are the primary, and %v have its label", claimants, labelled), failures)
	}
	return primary, nil
}

func (d *database) primary(t *testing.T) (pod *corev1.Pod) {
	t.Helper()
	require.NoError(t, retry(settling, func() (err error) {
		pod, err = d.findPrimary(t)
		return err
	}))
	return pod
}

func (d *database) standbys(t *testing.T) []*corev1.Pod {
	t.Helper()
	primary := d.primary(t)
	return slices.DeleteFunc(d.pods(t), func(pod *corev1.Pod) bool { return pod.Name == primary.Name })
}

func (d *database) standby(t *testing.T) *corev1.Pod {
	t.Helper()
	standbys := d.standbys(t)
	require.NotEmpty(t, standbys)
	return standbys[0]
}

// series runs trials one after another on one database, since a new one takes as long as a move.
// It makes the database only when a trial runs, and a new one after a failure.
type series struct {
	t       *testing.T
	shape   shape
	current *database
}

func newSeries(t *testing.T, s shape) *series { return &series{t: t, shape: s} }

func (s *series) run(name string, trial func(*testing.T, *database)) {
	s.t.Run(name, func(t *testing.T) {
		if s.current == nil {
			made := s.shape
			made.namespace = newNamespace(s.t)
			s.current = order(t, made)
		}
		d := s.current
		t.Cleanup(func() {
			if t.Failed() {
				s.current = nil
				t.Log(kubectl(t, "", "-n", d.namespace, "get", "clusters.apps.kubeblocks.io,opsrequests,pods,pvc", "-o", "wide"))
				kubectl(t, "", "-n", d.namespace, "delete", "clusters.apps.kubeblocks.io", "--all", "--wait=false")
			}
		})
		if d.service == "" {
			d.load(t)
		}
		d.waitRunning(t)
		trial(t, d)
	})
}
