package store_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

func meta(name string) store.Meta { return store.Meta{Namespace: "ns", Name: name} }

func pod(name, node string, changes ...func(*store.Pod)) *store.Pod {
	p := &store.Pod{Meta: meta(name), Node: node, Spec: new(store.PodSpec)}
	for _, change := range changes {
		change(p)
	}
	return p
}

func mounting(claims ...string) func(*store.Pod) { return func(p *store.Pod) { p.Claims = claims } }

func repelling(term corev1.PodAffinityTerm) func(*store.Pod) {
	return func(p *store.Pod) {
		p.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}}
	}
}

func finished(p *store.Pod) { p.Phase = corev1.PodFailed }

func gone(f store.Fact) store.Change { return store.Change{Key: store.KeyOf(f)} }

func names[F store.Fact](facts []F) []string {
	var all []string
	for _, f := range facts {
		all = append(all, f.Metadata().Name)
	}
	return all
}

func TestApplyReturnsOnlyWhatMadeADifference(t *testing.T) {
	s := store.New()
	unbound, bound := pod("p", ""), pod("p", "n")

	assert.Equal(t, []store.Delta{{After: unbound}}, s.Apply([]store.Change{store.Put(unbound), store.Put(pod("p", ""))}))
	assert.Empty(t, s.Apply([]store.Change{store.Put(pod("p", ""))}), "an equal fact")
	assert.Empty(t, s.Apply([]store.Change{gone(pod("absent", ""))}), "a repeated delete")
	assert.Empty(t, s.Apply([]store.Change{{Key: store.Key{Kind: "Secret", Name: "s"}}}), "a kind that is not kept")
	assert.Equal(t, []store.Delta{{Before: unbound, After: bound}, {Before: bound}}, s.Apply([]store.Change{store.Put(bound), gone(bound)}))
	assert.Empty(t, slices.Collect(s.Snapshot().Facts()))
}

func TestASnapshotKeepsItsTime(t *testing.T) {
	p := pod("p", "n")
	s := store.New(p)
	before := s.Snapshot()
	s.Apply([]store.Change{gone(p)})

	assert.Same(t, p, store.Get[*store.Pod](before, "ns", "p"))
	assert.EqualValues(t, 1, before.Load("n").Pods)
	assert.Nil(t, store.Get[*store.Pod](s.Snapshot(), "ns", "p"))
	assert.Nil(t, before.Get(store.Key{Kind: "Secret", Name: "p"}))
}

func TestASpecIsNeverNil(t *testing.T) {
	bare := &store.Pod{Meta: meta("p"), Node: "n"}
	s := store.New(bare, &store.Workload{Meta: meta("w")})

	assert.NotNil(t, store.Get[*store.Pod](s.Snapshot(), "ns", "p").Spec)
	assert.NotNil(t, store.Get[*store.Workload](s.Snapshot(), "ns", "w").Pod)
	assert.Nil(t, bare.Spec, "the caller's fact is not changed")
	assert.Empty(t, s.Apply([]store.Change{store.Put(bare)}))
}

func TestEveryKindIsStoredAndDecoded(t *testing.T) {
	kinds := []store.Kind{
		store.KindAddon, store.KindBackup, store.KindBackupRepo, store.KindCSIDriver, store.KindCSINode, store.KindCapacity,
		store.KindCluster, store.KindComponent, store.KindWorkload, store.KindJob, store.KindNamespace, store.KindNode,
		store.KindRequest, store.KindVolume, store.KindClaim, store.KindPod, store.KindRestore, store.KindStorageClass, store.KindAttachment,
	}
	s := store.New()
	for _, kind := range slices.Backward(kinds) {
		f := store.Blank(kind)
		require.NoError(t, json.Unmarshal([]byte(`{"namespace":"ns","name":"same"}`), f))
		s.Apply([]store.Change{store.Put(f)})
	}
	var stored []store.Kind
	for f := range s.Snapshot().Facts() {
		assert.Equal(t, meta("same"), *f.Metadata())
		stored = append(stored, f.Kind())
	}
	assert.Equal(t, kinds, stored)
	assert.Nil(t, store.Blank("Secret"))
}

func TestIndexes(t *testing.T) {
	const ofDB = store.LabelCluster + "=db"
	owner := &store.Owner{Kind: store.KindJob, UID: "uid"}
	managed := func(p *store.Pod) { p.Labels = ofDB + "," + store.LabelManagedBy + "=kubeblocks" }
	far := repelling(corev1.PodAffinityTerm{Namespaces: []string{"other"}})
	snap := store.New(
		pod("bystander", "n", func(p *store.Pod) { p.Labels = ofDB }),
		pod("member", "n2", managed, mounting("data2")),
		pod("elsewhere", "", managed, mounting("data"), func(p *store.Pod) { p.Namespace = "ns2" }),
		pod("owned", "", func(p *store.Pod) { p.Owner = owner }),
		pod("mounter", "n", mounting("data", "log", "data")),
		pod("ended", "n", mounting("data"), far, finished),
		pod("port", "n", func(p *store.Pod) { p.Spec.HostPorts = []store.HostPort{{Port: 80}} }),
		pod("manager", "n", func(p *store.Pod) { p.Controller = true }),
		pod("nominee", "", far, func(p *store.Pod) { p.Nominated = "n" }),
		pod("listing", "n", far),
		pod("selecting", "n", repelling(corev1.PodAffinityTerm{NamespaceSelector: &metav1.LabelSelector{}})),
		pod("near", "n", repelling(corev1.PodAffinityTerm{})),
		&store.Job{Meta: meta("job"), Owner: owner, Labels: store.LabelAddon + "=mysql"},
		&store.Job{Meta: meta("plain")},
		&store.Restore{Meta: meta("restore"), Owner: owner, Labels: ofDB},
		&store.Component{Meta: meta("component"), Labels: ofDB},
		&store.Workload{Meta: meta("workload"), Labels: ofDB},
		&store.Request{Meta: meta("request"), Cluster: "db"},
		&store.Request{Meta: meta("longer"), Cluster: "db2"},
		&store.Volume{Meta: meta("volume"), Class: "fast"},
		&store.Volume{Meta: meta("classless")},
		&store.Capacity{Meta: meta("capacity"), Class: "fast"},
		&store.Attachment{Meta: meta("attachment"), Node: "n"},
	).Snapshot()

	for query, test := range map[string]struct{ got, want []string }{
		"pods of an owner":        {names(store.OwnedBy[*store.Pod](snap, "uid")), []string{"owned"}},
		"pods of no owner":        {names(store.OwnedBy[*store.Pod](snap, "")), nil},
		"Jobs of an owner":        {names(store.OwnedBy[*store.Job](snap, "uid")), []string{"job"}},
		"Restores of an owner":    {names(store.OwnedBy[*store.Restore](snap, "uid")), []string{"restore"}},
		"pods of a cluster":       {names(store.OfCluster[*store.Pod](snap, "ns", "db")), []string{"member"}},
		"Restores of a cluster":   {names(store.OfCluster[*store.Restore](snap, "ns", "db")), []string{"restore"}},
		"Components of a cluster": {names(store.OfCluster[*store.Component](snap, "ns", "db")), []string{"component"}},
		"workloads of a cluster":  {names(store.OfCluster[*store.Workload](snap, "ns", "db")), []string{"workload"}},
		"requests of a cluster":   {names(store.OfCluster[*store.Request](snap, "ns", "db")), []string{"request"}},
		"volumes of a class":      {names(slices.Collect(store.OfClass[*store.Volume](snap, "fast"))), []string{"volume"}},
		"capacities of a class":   {names(slices.Collect(store.OfClass[*store.Capacity](snap, "fast"))), []string{"capacity"}},
		"Jobs of an addon":        {names(snap.AddonJobs("mysql")), []string{"job"}},
		"all Jobs":                {names(slices.Collect(store.All[*store.Job](snap))), []string{"job", "plain"}},
		"pods in a namespace":     {names(slices.Collect(snap.PodsIn("ns2"))), []string{"elsewhere"}},
		"pods in a prefix of one": {names(slices.Collect(snap.PodsIn("n"))), nil},
		"pods mounting a claim":   {names(slices.Collect(snap.PodsMounting("ns", "data"))), []string{"ended", "mounter"}},
		"pods holding on a node":  {names(slices.Collect(snap.PodsHolding("n"))), []string{"mounter", "port"}},
		"controllers":             {names(slices.Collect(snap.Controllers())), []string{"manager"}},
		"nominated pods":          {names(slices.Collect(snap.NominatedPods())), []string{"nominee"}},
		"far repellers":           {names(slices.Collect(snap.FarRepellers())), []string{"listing", "selecting"}},
		"attachments of a node":   {names(slices.Collect(snap.Attachments("n"))), []string{"attachment"}},
	} {
		assert.Equal(t, test.want, test.got, query)
	}
}

// Whatever the edits and however they are batched, what the store keeps up equals a count from scratch.
func TestLoadsAndIndexesFollowRandomEdits(t *testing.T) {
	const gpu = corev1.ResourceName("example.com/gpu")
	random := rand.New(rand.NewPCG(1, 2))
	nodes := []string{"n", "n2", ""}
	s := store.New()
	for range 300 {
		var batch []store.Change
		for range 1 + random.IntN(6) {
			p := pod(fmt.Sprint("p", random.IntN(6)), nodes[random.IntN(3)], mounting([]string{"a", "b"}[:random.IntN(3)]...))
			p.Phase = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded}[random.IntN(3)]
			p.Deleting = random.IntN(4) == 0
			p.Spec.Requests = store.Resources{CPU: random.Int64N(3), Memory: random.Int64N(3), Storage: random.Int64N(3)}
			if random.IntN(3) == 0 {
				p.Spec.Requests.Other = map[corev1.ResourceName]int64{gpu: 1}
			}
			batch = append(batch, []store.Change{store.Put(p), store.Put(p), gone(p)}[random.IntN(3)])
		}
		s.Apply(batch)

		snap := s.Snapshot()
		for _, node := range nodes {
			var want [5]int64
			var holders []*store.Pod
			for p := range store.All[*store.Pod](snap) {
				if node == "" || p.Node != node || p.Phase == corev1.PodSucceeded {
					continue
				}
				r := p.Spec.Requests
				want = [5]int64{want[0] + 1, want[1] + r.CPU, want[2] + r.Memory, want[3] + r.Storage, want[4] + r.Other[gpu]}
				if len(p.Claims) > 0 {
					holders = append(holders, p)
				}
			}
			load := snap.Load(node)
			require.Equal(t, want, [5]int64{load.Pods, load.Requested.CPU, load.Requested.Memory, load.Requested.Storage, load.Requested.Other[gpu]})
			require.Equal(t, holders, slices.Collect(snap.PodsHolding(node)))
		}
		for _, claim := range []string{"a", "b"} {
			var users []*store.Pod
			for p := range store.All[*store.Pod](snap) {
				if slices.Contains(p.Claims, claim) {
					users = append(users, p)
				}
			}
			require.Equal(t, users, slices.Collect(snap.PodsMounting(pod("p", "").Namespace, claim)))
			require.Empty(t, slices.Collect(snap.PodsMounting("another", claim)))
		}
	}
}

func TestPodsOfNamespacesThatBeginAlikeStayApart(t *testing.T) {
	var facts []store.Fact
	for _, namespace := range []string{"a-b", "a", "a0"} {
		p := pod("p", "n", mounting("data"))
		p.Namespace, p.Owner = namespace, &store.Owner{UID: types.UID(namespace)}
		facts = append(facts, p)
	}
	snap := store.New(facts...).Snapshot()
	assert.Equal(t, facts, slices.Collect(snap.Facts()))
	assert.Len(t, slices.Collect(snap.PodsHolding("n")), len(facts))
	for _, f := range facts {
		only := []*store.Pod{f.(*store.Pod)}
		assert.Equal(t, only, slices.Collect(snap.PodsIn(only[0].Namespace)))
		assert.Equal(t, only, slices.Collect(snap.PodsMounting(only[0].Namespace, "data")))
		assert.Equal(t, only, store.OwnedBy[*store.Pod](snap, only[0].Owner.UID))
	}
}

func TestASnapshotWithChangesLeavesTheOthersAsTheyWere(t *testing.T) {
	kept, gone := &store.Node{Meta: store.Meta{Name: "kept"}}, &store.Node{Meta: store.Meta{Name: "gone"}}
	s := store.New(kept, gone)
	before := s.Snapshot()
	s.Apply([]store.Change{store.Put(&store.Node{Meta: store.Meta{Name: "later"}})})
	pod := &store.Pod{Meta: store.Meta{Namespace: "a", Name: "p"}, Node: "kept", Spec: &store.PodSpec{}}

	changed := before.With(store.Put(pod), store.Change{Key: store.KeyOf(gone)})

	assert.ElementsMatch(t, []store.Fact{kept, pod}, slices.Collect(changed.Facts()))
	assert.EqualValues(t, 1, changed.Load("kept").Pods)
	assert.ElementsMatch(t, []store.Fact{kept, gone}, slices.Collect(before.Facts()))
	assert.Nil(t, s.Snapshot().Get(store.KeyOf(pod)))
}

// The webhook does this for each review. The race detector is what would fail.
func TestManyGoroutinesChangeOneSnapshotEachForItself(t *testing.T) {
	pod := func(namespace, name int) *store.Pod {
		return &store.Pod{Meta: store.Meta{Namespace: fmt.Sprint(namespace), Name: fmt.Sprint(name)}, Node: "n", Spec: &store.PodSpec{}}
	}
	shared := store.New(pod(0, 0), pod(1, 0), pod(2, 0)).Snapshot()

	var running sync.WaitGroup
	for i := range 12 {
		running.Go(func() {
			own := shared.With(store.Put(pod(i%3, i+1)))
			assert.Len(t, slices.Collect(own.Facts()), 4)
			assert.EqualValues(t, 4, own.Load("n").Pods)
		})
	}
	running.Wait()

	assert.Len(t, slices.Collect(shared.Facts()), 3)
}
