package replay

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var epoch = time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC)

type stepper interface {
	Step(*fsm.Engine, model.Input) []model.Decision
}

// cluster feeds facts to an engine whose steps are recorded.
type cluster struct {
	t      testing.TB
	log    stepper
	engine *fsm.Engine
	now    time.Time
	// decided holds every decision so far, and records counts the lines that the steps should take.
	decided []model.Decision
	records int
}

// newCluster starts with two nodes, each taken by a KubeBlocks controller that repels its like.
func newCluster(t testing.TB, log stepper, settings model.Settings) *cluster {
	c := &cluster{t: t, log: log, engine: fsm.New(settings), now: epoch}
	var changes []store.Change
	for _, name := range []string{"n1", "n2"} {
		changes = append(changes, store.Put(&store.Node{
			Meta: meta("", name), Labels: map[string]string{corev1.LabelHostname: name}, Ready: true,
			Allocatable: store.Resources{CPU: 4000, Memory: 8 << 30}, MaxPods: 110,
		}), store.Put(&store.Pod{
			Meta: meta("kb-system", "kubeblocks-"+name), Labels: "app.kubernetes.io/name=kubeblocks",
			Node: name, Phase: corev1.PodRunning, Spec: repelsControllers(), Controller: true, Started: true, Ready: true,
		}))
	}
	c.step(model.Input{Mode: model.Syncing, Changes: changes})
	return c
}

func meta(namespace, name string) store.Meta {
	return store.Meta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Created: store.Seconds(epoch.Unix())}
}

func repelsControllers() *store.PodSpec {
	return &store.PodSpec{Policy: store.Policy{Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey:   corev1.LabelHostname,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app.kubernetes.io/name": "kubeblocks"}},
		}},
	}}}}
}

func bystander(i int) *store.Pod {
	return &store.Pod{
		Meta: meta("web", fmt.Sprintf("web-%d", i)), Labels: "app=web,pod-template-hash=5d8f7c9b6d,tier=front",
		Node: "n2", Phase: corev1.PodRunning, Spec: &store.PodSpec{Requests: store.Resources{CPU: 10, Memory: 1 << 20}},
	}
}

func (c *cluster) step(in model.Input) {
	c.now = c.now.Add(time.Second)
	in.Now = c.now
	if in.Mode == "" {
		in.Mode = model.Acting
	}
	decisions := c.log.Step(c.engine, in)
	c.decided = append(c.decided, decisions...)
	c.records += len(in.Changes) + len(in.Results) + 1 + len(decisions)
}

func (c *cluster) put(facts ...store.Fact) {
	var in model.Input
	for _, f := range facts {
		in.Changes = append(in.Changes, store.Put(f))
	}
	c.step(in)
}

// stick starts the install of an addon, whose pod has inherited the controllers' rule.
func (c *cluster) stick(addon string) *store.Pod {
	labels := store.LabelsOf(map[string]string{store.LabelManagedBy: "kubeblocks", store.LabelAddon: addon})
	job := &store.Job{Meta: meta("kb-system", "install-"+addon+"-addon"), Labels: labels}
	pod := &store.Pod{
		Meta: meta("kb-system", job.Name+"-x"), Labels: labels, Owner: &store.Owner{Kind: store.KindJob, Name: job.Name, UID: job.UID},
		Phase: corev1.PodPending, Spec: repelsControllers(), Unschedulable: true,
	}
	c.put(&store.Addon{Meta: meta("", addon), Phase: "Enabling"}, job, pod)
	return pod
}

// awaitBinding ticks until the engine binds the pod.
func (c *cluster) awaitBinding(pod *store.Pod) *model.Action {
	for range 300 {
		if i := slices.IndexFunc(c.decided, func(d model.Decision) bool { return d.Action != nil && d.Action.Object.Name == pod.Name }); i >= 0 {
			return c.decided[i].Action
		}
		c.step(model.Input{})
	}
	require.FailNow(c.t, "the pod was never bound")
	return nil
}

// finish lets a binding succeed, and the install with it.
func (c *cluster) finish(pod *store.Pod, binding *model.Action) {
	c.step(model.Input{Results: []model.Result{{Serial: binding.Serial, Outcome: model.Written, Charged: true}}})
	for _, phase := range []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded} {
		placed := *pod
		placed.Node, placed.Phase, placed.Unschedulable, placed.Started = binding.Node, phase, false, phase != corev1.PodPending
		c.put(&placed)
	}
	c.step(model.Input{Changes: []store.Change{
		{Key: store.KeyOf(pod)}, {Key: store.Key{Kind: store.KindJob, Namespace: pod.Namespace, Name: pod.Owner.Name}},
	}})
}

func (c *cluster) install(addon string) {
	pod := c.stick(addon)
	c.finish(pod, c.awaitBinding(pod))
}

// logOf records a script with a Writer.
func logOf(t testing.TB, settings model.Settings, script func(*cluster)) []byte {
	var log bytes.Buffer
	writer := NewWriter(&log, settings, "test")
	script(newCluster(t, writer, settings))
	require.NoError(t, writer.Flush())
	return log.Bytes()
}

func installLog(t testing.TB) []byte {
	return logOf(t, model.DefaultSettings(), func(c *cluster) { c.install("redis") })
}

// played returns the outlines of a log's decisions and its warnings, and requires that it verifies.
func played(t testing.TB, log []byte) (outlines, warnings []string) {
	_, err := Play(bytes.NewReader(log), Options{
		OnWarning: func(text string) { warnings = append(warnings, text) },
		OnStep: func(step *LoggedStep) error {
			outlines = append(outlines, outlinesOf(step.Decisions)...)
			return step.Verify()
		},
	})
	require.NoError(t, err)
	return outlines, warnings
}

func outlinesOf(decisions []model.Decision) []string {
	var outlines []string
	for _, d := range decisions {
		outlines = append(outlines, d.Operation.String()+": "+outline(&d))
	}
	return outlines
}
