package check

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// rebuild foresees a request of type RebuildInstance.
func (c *Checker) rebuild(f *Forecast, request *store.Request, cluster *store.Cluster) {
	if !c.sees(f, store.KindRequest, store.KindBackup) {
		return
	}
	// With the request in view, no replica that it names counts as a copy of another.
	begun := new(*request)
	begun.Phase = kubeblocks.Running
	after := view.New(c.view.Snap.With(store.Put(begun)), c.view.Now)
	var instances []rebuilt
	scaledOut := map[string]int32{}
	for _, item := range request.Rebuilds {
		old := c.instance(f, request, item)
		if old == nil {
			continue
		}
		r := rebuilt{RebuildItem: item, old: old}
		if item.InPlace && item.Backup != "" {
			key := store.Key{Kind: store.KindBackup, Namespace: request.Namespace, Name: item.Backup}
			r.backup = c.usableBackup(f, key, request.Namespace, Sticks)
		}
		if component := c.componentOf(old); component != nil && !item.InPlace {
			scaledOut[component.Name]++
			r.successor = successorName(component, scaledOut[component.Name])
			c.checkScaleOut(f, r, component, scaledOut[component.Name])
		}
		replicas := kubeblocks.ReplicasOf(after, old)
		c.checkAccepted(f, request, r, replicas)
		checkPeers(f, r, replicas)
		checkOrder(f, r, replicas)
		c.checkCopy(f, r, replicas)
		instances = append(instances, r)
	}
	if kinds := lists.Filter([]store.Kind{store.KindWorkload, store.KindClaim, store.KindVolume}, c.unlisted); len(kinds) > 0 {
		f.add(outOfView(kinds...))
		return
	}
	c.placeRebuilt(f, cluster, instances)
}

// instance returns the pod that is to be rebuilt, or adds a finding.
func (c *Checker) instance(f *Forecast, request *store.Request, item store.RebuildItem) *store.Pod {
	pods := lists.Filter(store.OfCluster[*store.Pod](c.view.Snap, request.Namespace, request.Cluster), func(pod *store.Pod) bool {
		return kubeblocks.IsDatabasePod(pod) && kubeblocks.PartOf(pod.Labels) == item.Part
	})
	old := lists.Find(pods, func(pod *store.Pod) bool { return pod.Name == item.Instance })
	if old == nil {
		names := lists.Map(pods, func(pod *store.Pod) string { return pod.Name })
		f.add(finding(Sticks, model.InstanceMissing, wording.PartLacks{Part: item.Part, Kind: wording.APod, Name: item.Instance}).
			also(wording.ItHas{Names: names}))
	}
	return old
}

// checkAccepted finds why KubeBlocks would refuse to rebuild an instance, or never finish.
func (c *Checker) checkAccepted(f *Forecast, request *store.Request, r rebuilt, replicas kubeblocks.Replicas) {
	old := r.old
	if !request.Force && replicas.Available(old) {
		f.add(finding(Fails, model.InstanceHealthy, wording.RebuildNeedsForce{Old: old}))
	}
	if old.Node != "" && c.view.Node(old.Node) != nil && !c.view.NodeReady(old.Node) && (!r.InPlace || !request.Force) {
		f.add(finding(Sticks, model.HandOverStalled, wording.CouldNotTerminate{Old: old}).also(wording.BringBackOrDeleteNode).
			also(kubeblocks.CostOfDeletingNode(c.view, old)))
	}
	if halted := kubeblocks.Halted(c.view.Snap, old); halted != nil {
		f.add(finding(CannotTell, wrongPhase, wording.HaltedMakesNoPod{How: halted, Old: old}))
	}
	switch {
	case r.Target == "":
	case replicas.Workload == nil:
		f.add(finding(CannotTell, model.PinUnsupported, wording.NoWorkloadToPin{Old: old}))
	case replicas.Workload.InstanceAPI:
		f.add(finding(Sticks, model.PinUnsupported, wording.TargetRejected{Workload: replicas.Workload}))
	}
	if r.backup != nil && r.backup.Continuous {
		f.add(finding(Fails, model.BackupUnusable, wording.NoRebuildFromArchive{Archive: r.backup}))
	}
	unharmed := func(peer *store.Pod) bool { return replicas.Available(peer) && replicas.RebuildOf(peer) == nil }
	switch {
	case r.InPlace:
	case old.Labels.Has(store.LabelSharding):
		f.add(finding(Fails, invalid, wording.ShardOnlyInPlace))
	case !slices.ContainsFunc(replicas.Peers, unharmed):
		f.add(finding(Fails, model.ReplicaUnavailable, wording.ScaleOutNeedsPeer{Old: old}))
	case kubeblocks.TemplateOf(old) != "":
		f.add(finding(Sticks, model.PinMisnamed, wording.TemplateMisnamesSuccessor{Old: old}).also(wording.InPlaceLacksFault))
	}
}

func (c *Checker) componentOf(pod *store.Pod) *store.Component {
	return store.Get[*store.Component](c.view.Snap, pod.Namespace, pod.Owner.Name)
}

// successorName names the last pod that a component gains by growing, outside its instance templates.
func successorName(component *store.Component, added int32) string {
	grown := *component
	grown.Replicas += added
	names := kubeblocks.InstanceNames(&grown)
	if len(names) == 0 {
		return ""
	}
	return names[len(names)-1]
}

// checkScaleOut covers the further replica that a component has during a rebuild by scale-out.
func (c *Checker) checkScaleOut(f *Forecast, r rebuilt, component *store.Component, added int32) {
	definition := kubeblocks.DefinitionOf(c.view.Snap, component.Definition)
	if definition != nil && definition.MaxReplicas > 0 && component.Replicas+added > definition.MaxReplicas {
		f.add(finding(Sticks, invalid, wording.ScaleOutOverLimit{Definition: definition}).also(wording.InPlaceAddsNoReplica))
	}
	for _, claim := range c.leftForSuccessor(r) {
		f.note(wording.SuccessorGetsOldClaim{Claim: claim, Successor: r.successor})
	}
}

// checkPeers applies the part of safety rule 9 that is about stopping a running replica.
func checkPeers(f *Forecast, r rebuilt, replicas kubeblocks.Replicas) {
	down := replicas.Unavailable()
	for _, peer := range lists.Filter(replicas.Peers, replicas.Available) {
		emptied := func(item store.RebuildItem) bool { return item.InPlace && item.Instance == peer.Name }
		if request := replicas.RebuildOf(peer); request != nil && slices.ContainsFunc(request.Rebuilds, emptied) {
			down = append(down, peer.Name)
		}
	}
	if r.InPlace && replicas.Available(r.old) && len(down) > 0 {
		f.add(finding(CannotTell, model.ReplicaUnavailable, wording.RebuildRisksMajority{Old: r.old, Down: down}).also(wording.RebuildOneAtATime))
	}
}

// checkOrder covers OrderedReady, under which KubeBlocks makes a pod only while the one before it is available.
func checkOrder(f *Forecast, r rebuilt, replicas kubeblocks.Replicas) {
	if replicas.Workload == nil || !replicas.Workload.Ordered {
		return
	}
	byOrder := func(a, b *store.Pod) int {
		return cmp.Or(cmp.Compare(kubeblocks.TemplateOf(a), kubeblocks.TemplateOf(b)), kubeblocks.Ordinal(a.Name)-kubeblocks.Ordinal(b.Name))
	}
	earlier := lists.Filter(append([]*store.Pod{r.old}, replicas.Peers...), func(pod *store.Pod) bool {
		if r.InPlace {
			return byOrder(pod, r.old) < 0 && replicas.RebuildOf(pod) == nil
		}
		return kubeblocks.TemplateOf(pod) == ""
	})
	if len(earlier) == 0 {
		return
	}
	if before := slices.MaxFunc(earlier, byOrder); !before.Ready {
		found := finding(Sticks, model.ReplicaUnavailable, wording.PredecessorDown{Workload: replicas.Workload, Pod: before})
		if before == r.old {
			found = found.also(wording.InPlaceDoesNotWait)
		}
		f.add(found)
	}
}

// checkCopy applies safety rule 9.
func (c *Checker) checkCopy(f *Forecast, r rebuilt, replicas kubeblocks.Replicas) {
	old, survivor := r.old, replicas.Survivor()
	switch {
	case replicas.IsPrimary():
		found := finding(RisksData, model.HoldsPrimaryRole, wording.RebuildWipesPrimary{Old: old, Role: kubeblocks.Role(old)})
		if slices.ContainsFunc(replicas.Peers, replicas.Available) {
			f.add(found.also(wording.SwitchOverFirst))
		} else {
			f.add(found.also(diagnose.OnlyCopy(c.view, replicas)))
		}
	case survivor == nil && r.backup == nil:
		f.add(finding(RisksData, model.NoOtherCopy, wording.RebuildWipesOnlyCopy{Old: old}).also(diagnose.OnlyCopy(c.view, replicas)))
	case survivor == nil:
		f.note(wording.LosesSinceBackup{Old: old, Backup: r.backup, Age: c.view.Now.Sub(kubeblocks.BackupTime(r.backup).Time())})
	case replicas.Copy() == nil:
		f.note(wording.MayExistNowhereElse{Replicas: []string{old.Name}})
	}
}
