package fsm_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func sized(replicas int32, offline ...string) store.Size {
	return store.Size{Replicas: replicas, Offline: offline}
}

// ofSize is the Cluster a, with four replicas less those that the size leaves out. a-db-0 is the primary.
func ofSize(t *testing.T, size store.Size, absent ...string) *scenario {
	s := newScenario(t, threeNodes()...)
	workload := s.addDatabase("a", "local", store.Policy{}, "n1", "n2", "n3", "n1")
	for _, pod := range s.pods("a-db-") {
		pod.Labels = pod.Labels.With(store.LabelRole, map[bool]string{true: "primary", false: "secondary"}[pod.Name == "a-db-0"])
	}
	for _, name := range absent {
		s.remove(s.pod(name), s.claim("data-"+name))
	}
	part, component := &get[*store.Cluster](s, "a").Parts[0], get[*store.Component](s, "a-db")
	part.Replicas, component.Replicas, workload.Replicas = size.Replicas, size.Replicas, size.Replicas
	part.Spec, component.Offline = &store.PartSpec{Runtime: store.Runtime{Offline: size.Offline}}, size.Offline
	return s
}

// leftByAScaleOut has a-db-0 and a-db-2, which took the place of a-db-1.
func leftByAScaleOut(t *testing.T) *scenario {
	return ofSize(t, sized(2, "a-db-1"), "a-db-1", "a-db-3")
}

// resize submits the Cluster a with another size.
func (s *scenario) resize(size store.Size, changes ...func(*store.Cluster)) admission {
	review := model.Review{Stored: get[*store.Cluster](s, "a")}
	review.Cluster = clone(review.Stored)
	review.Cluster.Parts[0].Replicas, review.Cluster.Parts[0].Spec.Offline = size.Replicas, size.Offline
	for _, change := range changes {
		change(review.Cluster)
	}
	return s.admit(review)
}

func resizedTo(size store.Size) []model.Resize {
	return []model.Resize{{Path: "/spec/componentSpecs/0", Size: size}}
}

// guardsOff are the controls that apply to a change which is no repair.
func guardsOff(change func(told string) string) map[string]withheld {
	cases := controls("", home)
	delete(cases, "switched off")
	cases["ignored"] = withheld{func(s *scenario) { get[*store.Cluster](s, "a").Ignored = true }, "refusal Ignored"}
	for name, c := range cases {
		if c.told != "" {
			cases[name] = withheld{c.change, change(c.told)}
		}
	}
	return cases
}

func TestAdmissionKeepsOfflineInstances(t *testing.T) {
	s := leftByAScaleOut(t)
	a := s.resize(sized(2))
	require.Equal(t, []string{"write OfflineInstancesKept", "finding OfflineInstancesAtRisk"}, a.told)
	assert.Equal(t, resizedTo(sized(2, "a-db-1")), a.mutation.Sizes)
	assert.Contains(t, a.says, "delete a-db-2 with the volume data-a-db-2")
	assert.Contains(t, a.says, "`offlineInstances: [a-db-1]`")
	assert.Empty(t, a.reads, "a read that failed would let the update through")

	t.Log("a scale-in goes through, and costs one replica and not two")
	s = ofSize(t, sized(3, "a-db-1"), "a-db-1")
	a = s.resize(sized(2))
	assert.Equal(t, resizedTo(sized(2, "a-db-1")), a.mutation.Sizes)
	assert.True(t, strings.HasSuffix(a.says, "it deletes the volume data-a-db-3."), a.says)
}

func TestAdmissionLetsOfflineInstancesGo(t *testing.T) {
	s := leftByAScaleOut(t)
	assert.Equal(t, admission{}, s.resize(sized(3)), "with room for the name that returns")
	assert.Equal(t, admission{}, s.resize(sized(2, "a-db-1")), "no change")
	assert.Equal(t, admission{}, ofSize(t, sized(2, "a-db-2"), "a-db-2", "a-db-3").resize(sized(2)), "a name past the last replica")
	a := s.resize(sized(2, "a-db-2"))
	assert.Nil(t, a.mutation, "the update names the replica that is to go")
	assert.Equal(t, "When KubeBlocks removes a-db-2, it deletes the volume data-a-db-2.", a.says)

	variants(t, leftByAScaleOut, guardsOff(func(told string) string {
		if told == "dry-run DryRun" {
			told += ", finding OfflineInstancesAtRisk"
		}
		return told + ", finding ReplicasRemoved"
	}), leftAlone(func(s *scenario) admission { return s.resize(sized(2)) }))
}

func TestAdmissionLetsAScalingRequestHaveItsWay(t *testing.T) {
	queued := func(change store.PartChange) (*scenario, *store.Request) {
		s := leftByAScaleOut(t)
		request := s.addRequest("scale", "HorizontalScaling", "Creating")
		change.Part = "db"
		request.Changes, get[*store.Cluster](s, "a").Queue = []store.PartChange{change}, []string{"scale"}
		return s, request
	}
	online, one := &store.ReplicaChange{Pods: []string{"a-db-1"}}, &store.ReplicaChange{Count: new(int32(1))}

	s, request := queued(store.PartChange{Out: online, In: one})
	a := s.resize(sized(2))
	assert.Equal(t, []string{"finding ReplicasRemoved"}, a.told)
	assert.Contains(t, a.reads, model.Read{Key: store.KeyOf(request)})
	request.Phase = "Failed"
	assert.NotNil(t, s.resize(sized(2)).mutation, "a request that has ended")

	s, _ = queued(store.PartChange{Out: online})
	assert.NotNil(t, s.resize(sized(2)).mutation, "a sync from Git, while the request asks for three replicas")

	s, request = queued(store.PartChange{In: online, Out: one})
	request.Phase, request.Previous = "Running", map[string]store.Scale{"db": {Replicas: new(int32(2))}}
	assert.NotNil(t, s.resize(sized(2)).mutation, "a sync from Git would undo the request")
	request.Cancel = true
	assert.Nil(t, s.resize(sized(2)).mutation, "KubeBlocks undoes a cancelled one")
}

// moving has added the spare a-db-3 to a Cluster that had a-db-1 offline before.
func moving(t *testing.T) *scenario {
	s := ofSize(t, sized(3, "a-db-1"), "a-db-1")
	get[*store.Cluster](s, "a").Move = &store.Move{Component: "a-db", Part: "db", Pod: "a-db-2", Way: store.Replace, Kept: true,
		Found: sized(2, "a-db-1"), Spare: "a-db-3", SpareAdded: true}
	return s
}

func withoutRecord(cluster *store.Cluster) { cluster.Move = nil }

func TestAdmissionKeepsWhatAMoveHasChanged(t *testing.T) {
	for name, fromGit := range map[string]store.Size{"as found": sized(2, "a-db-1"), "without the old name": sized(2)} {
		s := moving(t)
		a := s.resize(fromGit)
		assert.Equal(t, []string{"write MoveKept"}, a.told, name)
		assert.Equal(t, &model.Mutation{Sizes: resizedTo(sized(3, "a-db-1"))}, a.mutation, name)
		assert.Empty(t, a.reads)

		stored := get[*store.Cluster](s, "a")
		stored.Move.TakenOffline, stored.Parts[0].Replicas, stored.Parts[0].Spec.Offline = true, 2, []string{"a-db-1", "a-db-2"}
		a = s.resize(fromGit, withoutRecord)
		assert.Equal(t, []string{"write MoveKept"}, a.told, name)
		assert.Equal(t, &model.Mutation{Sizes: resizedTo(sized(2, "a-db-1", "a-db-2")), Move: stored.Move}, a.mutation, name)
	}
	variants(t, moving, guardsOff(func(told string) string { return told + ", finding ReplicasRemoved" }),
		leftAlone(func(s *scenario) admission { return s.resize(sized(2, "a-db-1")) }))
}

func TestAdmissionLeavesAMoverAlone(t *testing.T) {
	s := moving(t)
	assert.Equal(t, admission{}, s.resize(sized(3, "a-db-1"), func(c *store.Cluster) { c.Move.Renewed++ }), "a renewal")
	assert.Equal(t, admission{}, s.resize(sized(2, "a-db-1"), func(c *store.Cluster) { c.Move.SpareAdded = false }), "the spare goes")
	assert.Equal(t, admission{}, s.resize(sized(3, "a-db-1"), withoutRecord), "the record goes")
}

func TestAdmissionDoesNotResizeForAMove(t *testing.T) {
	a := moving(t).resize(sized(5, "a-db-1"))
	assert.Nil(t, a.mutation, "a size that the move did not find is somebody's wish")
	assert.Equal(t, []string{"finding ClusterBusy"}, a.told)

	t.Log("a sync has slipped through, and the replica that was offline is back with a volume")
	s := moving(t)
	get[*store.Cluster](s, "a").Move.TakenOffline = true
	assert.Nil(t, s.resize(sized(2, "a-db-1")).mutation)
}

func TestAdmissionVouchesOnlyForAMoveThatItWouldKeep(t *testing.T) {
	begin := func(s *scenario) admission {
		return s.resize(sized(2, "a-db-1"), func(c *store.Cluster) { c.Move = &store.Move{Pod: "a-db-2", Found: sized(2, "a-db-1")} })
	}
	assert.Equal(t, &model.Mutation{Move: &store.Move{Pod: "a-db-2", Found: sized(2, "a-db-1"), Kept: true}},
		begin(leftByAScaleOut(t)).mutation)
	variants(t, leftByAScaleOut, guardsOff(func(string) string { return "" }), leftAlone(begin))
}

func TestOfflineInstancesThatAManifestMayLackAreExplained(t *testing.T) {
	const line = "`offlineInstances: [a-db-1]`"
	applied := func(size store.Size) func(*scenario) {
		return func(s *scenario) { get[*store.Cluster](s, "a").Applied = store.Applied{"db": size} }
	}
	variants(t, leftByAScaleOut, map[string]variant{
		"an unknown manifest": {func(*scenario) {}, manual(model.OfflineInstancesAtRisk, "data-a-db-2", line, store.AnnotationOfflineInManifest)},
		"one that lacks it":   {applied(sized(2)), manual(model.OfflineInstancesAtRisk, "data-a-db-2", line, "!cannot see")},
	}, func(s *scenario, c variant) {
		c.change(s)
		assert.False(s.t, s.explains(c.want).Blocked)
		applied(sized(2, "a-db-1"))(s)
		s.step()
		assert.Empty(s.t, s.engine.Operations())
	})
	variants(t, leftByAScaleOut, map[string]func(*scenario){
		"a manifest with room for the name": applied(sized(3)),
		"a name that a running move has taken offline": func(s *scenario) {
			get[*store.Cluster](s, "a").Move = &store.Move{
				Holder: "another", Renewed: at(time.Minute), Part: "db", Pod: "a-db-1", Found: sized(2), SpareAdded: true, TakenOffline: true,
			}
		},
	}, func(s *scenario, change func(*scenario)) {
		change(s)
		s.staysQuiet()
	})
}
