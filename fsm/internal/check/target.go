package check

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// rebuilt is one instance of a rebuild that has yet to begin.
type rebuilt struct {
	store.RebuildItem
	old *store.Pod
	// backup, if any, fills its new volumes.
	backup *store.Backup
	// successor names the new pod of a rebuild by scale-out.
	successor string
}

// leftForSuccessor returns the claims that exist already under the names that a successor's will have.
func (c *Checker) leftForSuccessor(r rebuilt) []*store.Claim {
	own := lists.Filter(r.old.Claims, func(name string) bool { return r.successor != "" && kubeblocks.OwnsClaim(r.old, name) })
	return c.view.Claims(r.old.Namespace, lists.Map(own, r.claimOfSuccessor))
}

func (r rebuilt) claimOfSuccessor(old string) string {
	return strings.TrimSuffix(old, r.old.Name) + r.successor
}

// replicaOf derives the pods and claims of a rebuild, with no pin.
func (c *Checker) replicaOf(r rebuilt) forecast.FutureReplica {
	successor, _ := kubeblocks.Successor(c.view, c.view.World(), r.old, nil)
	replica := forecast.FutureReplica{Component: r.old.Name, Database: successor}
	successor.Claims = lists.Filter(r.old.Claims, func(name string) bool { return !kubeblocks.OwnsClaim(r.old, name) })
	left := lists.Map(c.leftForSuccessor(r), func(claim *store.Claim) string { return claim.Name })
	var fresh []string
	for _, claim := range c.view.ClaimsOf(r.old) {
		if kubeblocks.OwnsClaim(r.old, claim.Name) && !slices.Contains(left, r.claimOfSuccessor(claim.Name)) {
			name := wording.ClaimToReplace(claim.Name).String()
			replica.Claims, fresh = append(replica.Claims, view.EmptyClaim(claim, name)), append(fresh, name)
		}
	}
	successor.Claims = slices.Concat(successor.Claims, left, fresh)
	if !r.InPlace {
		successor.Name = wording.SuccessorOf(r.old.Name).String()
		return replica
	}
	if r.old.Occupies() {
		replica.Outgoing = r.old
	}
	// The helper has the old pod's rules, but not its node selector or its labels.
	rules := store.Policy{Affinity: r.old.Spec.Affinity, Spread: r.old.Spec.Spread, Tolerations: r.old.Spec.Tolerations}
	helper := store.Meta{Namespace: r.old.Namespace, Name: wording.HelperOf(r.old.Name).String()}
	replica.RestorePod = &store.Pod{Meta: helper, Claims: fresh}
	replica.RestorePod.Spec = &store.PodSpec{Policy: rules}
	if c.restoresByJob(r) {
		replica.RestorePod.Claims = slices.Concat(fresh, kubeblocks.RepoClaims(c.view.Snap, r.backup, r.old.Namespace))
	}
	return replica
}

func (c *Checker) restoresByJob(r rebuilt) bool {
	return r.backup != nil && kubeblocks.FillsVolumes(c.view.Snap, r.backup)
}

func pinnedTo(replica forecast.FutureReplica, node *store.Node) forecast.FutureReplica {
	replica.Database = view.Pinned(replica.Database, node.Hostname())
	if replica.RestorePod != nil {
		replica.RestorePod = view.Pinned(replica.RestorePod, node.Hostname())
	}
	return replica
}

// targets is each node's verdict on a rebuild: that on the new pod, and if it has no blocker, that on the helper.
func (c *Checker) targets(world placement.World, replica forecast.FutureReplica) view.Fits {
	start := forecast.Start(c.view, forecast.Question{World: world, Replicas: []forecast.FutureReplica{replica}})
	fits := c.view.Fits(start, replica.Database)
	if replica.RestorePod != nil {
		for i, fit := range c.view.Fits(start, replica.RestorePod) {
			if fits[i].OK() {
				fits[i].Blockers = fit.Blockers
			}
		}
	}
	return fits
}

// placeRebuilt finds whether the new pods of a rebuild get to their targets: each by itself, and then all together.
func (c *Checker) placeRebuilt(f *Forecast, cluster *store.Cluster, instances []rebuilt) {
	q := forecast.Question{World: c.view.World()}
	for _, r := range instances {
		replica := c.replicaOf(r)
		fits := c.targets(q.World, replica)
		if len(f.Pods) < maxPlaces {
			f.Pods = append(f.Pods, Places{Names: []string{replica.Database.Name}, Nodes: diagnose.NodeGroups(r.old.Namespace, fits)})
		}
		if replica, possible := c.aimed(f, cluster, r, replica, fits); possible {
			q.Replicas = append(q.Replicas, replica)
		}
	}
	if len(q.Replicas) < len(instances) {
		return
	}
	f.add(c.placement(cluster, q)...)
}

// aimed returns a replica as it is sent to its target, with the daemon's help if it needs that. It reports false, with a
// finding, if the replica cannot get there.
func (c *Checker) aimed(f *Forecast, cluster *store.Cluster, r rebuilt, replica forecast.FutureReplica, fits view.Fits,
) (forecast.FutureReplica, bool) {
	alternatives := wording.OtherTargets{Nodes: fits.Fitting().BestFirst(replica.Database).NodeNames()}
	target := kubeblocks.ResolveTarget(c.view, r.Target)
	switch {
	case r.Target == "" && fits.Any():
		return replica, true
	case r.Target == "":
		return c.besideOldPod(f, cluster, r, replica), true
	case target == nil:
		f.add(finding(Sticks, model.Reason(placement.NodeMissing), wording.NoSuchTarget{Target: r.Target}).also(alternatives))
		return replica, false
	case target.Hostname() == "" || len(c.view.NodesLabelled(target.Hostname())) > 1:
		f.add(finding(CannotTell, model.HostnameMismatch, wording.TargetHasNoHostname{Node: target}))
		return replica, false
	}
	fit := lists.Find(fits, func(fit placement.Fit) bool { return fit.Node.Name == target.Name })
	replica = c.besideOldPod(f, cluster, r, pinnedTo(replica, target))
	pinned := lists.Find(c.targets(c.view.World(), replica), func(fit placement.Fit) bool { return fit.Node.Name == target.Name })
	if !pinned.OK() && !slices.ContainsFunc(pinned.Blockers, view.Everywhere) {
		if fit.OK() {
			fit = pinned
		}
		f.add(finding(Sticks, model.TargetUnfit,
			wording.TargetUnfit{Instance: r.old.Name, Target: target.Name, Objection: diagnose.Objection(r.old.Namespace, fit)}).also(alternatives))
		return replica, false
	}
	c.checkPin(f, cluster, r, replica, target)
	return replica, true
}

// checkPin finds the faults of KubeBlocks by which a pod misses a target that could take it.
func (c *Checker) checkPin(f *Forecast, cluster *store.Cluster, r rebuilt, replica forecast.FutureReplica, target *store.Node) {
	if r.Target != target.Hostname() {
		found := finding(Sticks, model.HostnameMismatch, wording.WouldSelectName{Target: r.Target, Hostname: target.Hostname()}).
			also(wording.GiveHostnameAsTarget)
		switch {
		case !r.InPlace:
			found = c.ifRepaired(found, cluster, wording.CorrectThePin, model.Repin)
		case !c.restoresByJob(r):
			found = c.ifRepaired(found, cluster, wording.CorrectHelperAndPin, model.Replace, model.Repin)
		}
		f.add(found)
		return
	}
	if !r.InPlace || r.old.Node != r.Target {
		return
	}
	world := forecast.Start(c.view, forecast.Question{World: c.view.World(), Replicas: []forecast.FutureReplica{replica}})
	for _, claim := range replica.Claims {
		world = world.Provisioned(claim, target)
	}
	elsewhere := func(fit placement.Fit) bool { return fit.OK() && fit.Node.Name != target.Name }
	if others := lists.Filter(c.view.Fits(world, view.Pinned(replica.Database, "")), elsewhere); len(others) > 0 {
		found := finding(Sticks, model.PinLost, wording.PinMayDropEarly{Old: r.old, Nodes: view.Fits(others).NodeNames()})
		found.ByChance = true
		f.add(c.ifRepaired(found, cluster, wording.RestoreDroppedPin, model.Repin))
	}
}

// besideOldPod covers a helper that has no node, but would have one without the pod that it is to replace. The daemon binds it there.
func (c *Checker) besideOldPod(f *Forecast, cluster *store.Cluster, r rebuilt, replica forecast.FutureReplica) forecast.FutureReplica {
	helper := replica.RestorePod
	if helper == nil {
		return replica
	}
	start := forecast.Start(c.view, forecast.Question{World: c.view.World(), Replicas: []forecast.FutureReplica{replica}})
	fits := c.view.Fits(start, helper)
	freed := fits.FreedBy(start, helper, r.old).BestFirst(helper)
	if fits.Any() || len(freed) == 0 || !c.view.Check(start, replica.Database, freed[0].Node.Name).OK() {
		return replica
	}
	node := freed[0].Node
	found := finding(Sticks, model.RepelledByOldPod, wording.HelperWouldAvoidOld{Node: node, Old: r.old})
	f.add(c.ifRepaired(found, cluster, wording.PlaceHelperThere, model.Place))
	replica.RestorePod = view.WithSpec(view.Pinned(helper, cmp.Or(node.Hostname(), node.Name)), func(spec *store.PodSpec) {
		spec.Spread = nil
		if spec.Affinity != nil {
			spec.Affinity = &corev1.Affinity{NodeAffinity: spec.Affinity.NodeAffinity, PodAffinity: spec.Affinity.PodAffinity}
		}
	})
	return replica
}
