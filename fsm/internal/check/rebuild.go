package check

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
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
		f.add(finding(Sticks, model.InstanceMissing, "The component %s has no pod %s.", item.Part, item.Instance).
			also("It has %s.", model.ListPods(request.Namespace, pods)))
	}
	return old
}

// checkAccepted finds why KubeBlocks would refuse to rebuild an instance, or never finish.
func (c *Checker) checkAccepted(f *Forecast, request *store.Request, r rebuilt, replicas kubeblocks.Replicas) {
	old := r.old
	if !request.Force && replicas.Available(old) {
		f.add(finding(Fails, model.InstanceHealthy, "Pod %s is available, and KubeBlocks rebuilds such a pod only with spec.force.", old.Name))
	}
	if old.Node != "" && c.view.Node(old.Node) != nil && !c.view.NodeReady(old.Node) && (!r.InPlace || !request.Force) {
		f.add(finding(Sticks, model.HandOverStalled, "Pod %s could not finish terminating, because its node %s is not Ready.", old.Name,
			old.Node).
			also("Bring the node back, or delete the Node once you are sure that the machine is switched off.").
			also("%s", model.Say(kubeblocks.CostOfDeletingNode(c.view, old))))
	}
	if halted := kubeblocks.Halted(c.view.Snap, old); halted != nil {
		f.add(finding(CannotTell, wrongPhase, "The Cluster is %s, and KubeBlocks makes no pod to replace %s while it stays so.",
			halted, old.Name))
	}
	switch {
	case r.Target == "":
	case replicas.Workload == nil:
		f.add(finding(CannotTell, model.PinUnsupported, "Pod %s has no InstanceSet, and only that can tie its successor to a target.", old.Name))
	case replicas.Workload.InstanceAPI:
		f.add(finding(Sticks, model.PinUnsupported,
			"InstanceSet %s has enableInstanceAPI, under which KubeBlocks rejects a rebuild onto a target.", replicas.Workload.Name))
	}
	if r.backup != nil && r.backup.Continuous {
		f.add(finding(Fails, model.BackupUnusable, "Backup %s is a log archive, from which KubeBlocks does not rebuild.", r.backup.Name))
	}
	unharmed := func(peer *store.Pod) bool { return replicas.Available(peer) && replicas.RebuildOf(peer) == nil }
	switch {
	case r.InPlace:
	case old.Labels.Has(store.LabelSharding):
		f.add(finding(Fails, invalid, "KubeBlocks rebuilds the replica of a shard only with inPlace."))
	case !slices.ContainsFunc(replicas.Peers, unharmed):
		f.add(finding(Fails, model.ReplicaUnavailable, "A rebuild by scale-out needs another available replica, and %s has none.", old.Name))
	case kubeblocks.TemplateOf(old) != "":
		f.add(finding(Sticks, model.PinMisnamed, "Pod %s belongs to an instance template, and before 1.2 a rebuild by scale-out "+
			"then waits for a pod of the wrong name.", old.Name).also("A rebuild with inPlace does not have this fault."))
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
		f.add(finding(Sticks, invalid, "A rebuild by scale-out adds a replica first, and ComponentDefinition %s allows only %d.",
			definition.Name, definition.MaxReplicas).also("A rebuild with inPlace needs no further replica."))
	}
	for _, claim := range c.leftForSuccessor(r) {
		f.note("The claim %s is left from an earlier replica, and KubeBlocks gives it to %s without wiping it.", claim.Name, r.successor)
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
		f.add(finding(CannotTell, model.ReplicaUnavailable, "The rebuild would stop %s while %s down or being rebuilt, "+
			"and an engine that needs a majority may then stop serving.", r.old.Name, model.Are(down)).
			also("Rebuild one replica at a time, beginning with those that are down."))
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
		found := finding(Sticks, model.ReplicaUnavailable, "KubeBlocks makes the pods of %s in order, so it would make no new one "+
			"while %s is not available.", replicas.Workload.Name, before.Name)
		if before == r.old {
			found = found.also("A rebuild with inPlace does not wait for the pod that it replaces.")
		}
		f.add(found)
	}
}

// checkCopy applies safety rule 9.
func (c *Checker) checkCopy(f *Forecast, r rebuilt, replicas kubeblocks.Replicas) {
	old, survivor := r.old, replicas.Survivor()
	switch {
	case replicas.IsPrimary():
		found := finding(RisksData, model.HoldsPrimaryRole, "The rebuild would wipe the volumes of %s, which is the %s.", old.Name,
			kubeblocks.Role(old))
		if slices.ContainsFunc(replicas.Peers, replicas.Available) {
			f.add(found.also("Switch over to another replica first."))
		} else {
			f.add(found.also("%s", diagnose.OnlyCopy(c.view, replicas)))
		}
	case survivor == nil && r.backup == nil:
		f.add(finding(RisksData, model.NoOtherCopy, "The rebuild would wipe the volumes of %s, and berth sees no other copy of the data.",
			old.Name).
			also("%s", diagnose.OnlyCopy(c.view, replicas)))
	case survivor == nil:
		f.note("berth sees no other copy of the data of %s, so all that was written since Backup %s, which is %s old, may be lost.",
			old.Name, r.backup.Name, model.Span(c.view.Now.Sub(kubeblocks.BackupTime(r.backup).Time())))
	case replicas.Copy() == nil:
		f.note("This engine has no primary, so berth cannot tell whether the data of %s exists elsewhere.", old.Name)
	}
}
