package check

import (
	"maps"
	"reflect"
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/forecast"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// submission is how a Cluster comes to be submitted.
type submission struct {
	// editable is whether the user wrote it. Otherwise KubeBlocks makes it from a request.
	editable bool
	// shown is whether the forecast is to show where the pods can go.
	shown bool
	// routed is whether a restore that cannot fit is to get a Route, and trial whether it is one of many that berth makes up.
	routed, trial bool
	// fills and restarted are as in kubeblocks.Submission, for what a request asks beyond the Cluster's spec.
	fills     map[string]*store.Backup
	restarted []string
}

func (c *Checker) submit(cluster *store.Cluster, how submission) *kubeblocks.Submission {
	s := kubeblocks.Submit(c.view.Snap, cluster)
	maps.Copy(s.Fills, how.fills)
	s.Restarted = how.restarted
	return s
}

// cluster foresees a Cluster that is new or changed.
func (c *Checker) cluster(f *Forecast, cluster *store.Cluster, how submission) {
	if slices.ContainsFunc(cluster.Parts, func(part store.Part) bool { return part.Spec == nil }) {
		f.add(outOfView(store.KindCluster))
		return
	}
	if podCount(cluster) > maxPods {
		f.add(finding(CannotTell, model.ProofTooLarge, wording.TooManyPods{Max: maxPods}))
		return
	}
	if (kubeblocks.AsksForRestore(cluster) || len(how.fills) > 0) && !c.sees(f, store.KindBackup, store.KindBackupRepo) {
		return
	}
	s := c.submit(cluster, how)
	c.checkAPI(f, cluster, how)
	c.checkSpec(f, s)
	c.checkRestore(f, s)
	c.checkEdit(f, s)
	renamed, renames := s.Renamed(func(*store.PlacedPolicy) bool { return true })
	ifRenamed := f.Ending
	if f.Ending.rank() < Sticks.rank() {
		q := forecast.Submitted(c.view, s)
		switch {
		case len(renames) == 0 && how.trial:
			f.add(c.outlookOnce(s, q)...)
		case len(renames) == 0:
			f.add(c.outlook(s, q)...)
		default:
			after := c.outlookOf(c.submit(renamed, how))
			ifRenamed = worst(slices.Concat(f.Findings, after))
			f.add(c.withInheritedRules(s, q, renamed, after, how)...)
		}
		noteRules(f, s, len(renames) > 0)
		noteChanges(f, s, q)
		noteNoRule(f, s, q)
		if how.shown {
			c.showPlaces(f, q)
		}
	}
	if how.editable && len(renames) > 0 && (ifRenamed.proven() || len(s.Present) == 0) {
		f.Renames, f.Renamed = renames, ifRenamed
	}
}

func (c *Checker) outlookOf(s *kubeblocks.Submission) []Finding {
	return c.outlook(s, forecast.Submitted(c.view, s))
}

// outlook says how the placement of a Cluster's pods ends.
func (c *Checker) outlook(s *kubeblocks.Submission, q forecast.Question) []Finding {
	for _, r := range q.Replicas {
		if claim := diagnose.LocalSnapshot(c.view, r.Claims); claim != nil {
			return []Finding{finding(CannotTell, model.SnapshotElsewhere, wording.FromLocalSnapshot{Claim: claim}).also(wording.SnapshotIsLocal)}
		}
	}
	findings := c.placement(s.Cluster, q)
	if !worst(findings).proven() {
		return findings
	}
	return slices.Concat(findings, unready(s, q), c.paused(s, q), c.filledOnHostPath(q), c.loading(s, q), c.together(s, q))
}

// paused finds a component that needs new pods while its InstanceSet has been told to make none.
func (c *Checker) paused(s *kubeblocks.Submission, q forecast.Question) []Finding {
	for _, component := range s.Present {
		workload := store.Get[*store.Workload](c.view.Snap, component.Namespace, component.Name)
		changes := slices.ContainsFunc(q.Replicas, func(r forecast.FutureReplica) bool { return r.Component == component.Name })
		if changes && workload != nil && workload.Paused && !component.Stopped {
			return []Finding{finding(CannotTell, wrongPhase, wording.PausedMakesNoPod{Workload: workload})}
		}
	}
	return nil
}

// filledOnHostPath finds restored data that nothing keeps on the same node as its database pod.
func (c *Checker) filledOnHostPath(q forecast.Question) []Finding {
	for _, r := range lists.Filter(q.Replicas, func(r forecast.FutureReplica) bool { return r.RestorePod != nil }) {
		claim := lists.Find(r.Claims, func(claim *store.Claim) bool { return q.World.Reach(claim.Class).DiffersByNode })
		if claim != nil && len(c.view.Fits(forecast.Start(c.view, q), r.Database).Fitting()) > 1 {
			return []Finding{finding(CannotTell, dataStays, wording.FilledOnHostPath{Class: claim.Class})}
		}
	}
	return nil
}

// unready finds a replica for which KubeBlocks would wait before it has finished with the others of its component.
func unready(s *kubeblocks.Submission, q forecast.Question) []Finding {
	unwanted := s.Unwanted()
	for _, pod := range s.Databases {
		changes := slices.ContainsFunc(q.Replicas, func(r forecast.FutureReplica) bool { return r.Component == pod.Owner.Name })
		if changes && pod.Occupies() && !pod.Ready && !slices.Contains(unwanted, pod) {
			return []Finding{finding(CannotTell, model.PodNotReady, wording.FinishesOnceReady{Pod: pod})}
		}
	}
	return nil
}

// withInheritedRules is outlook for a Cluster whose rules name its source. after are the findings once they are all renamed.
func (c *Checker) withInheritedRules(s *kubeblocks.Submission, q forecast.Question, renamed *store.Cluster, after []Finding,
	how submission,
) []Finding {
	source := s.LineageOf("").Backup.Source.Name
	remedy := wording.FixPrintsRenamed
	if !how.editable {
		remedy = wording.UseOwnRules
	}
	if repaired, blocked := c.rewrittenByDaemon(s, q); blocked != nil {
		then := after
		if !reflect.DeepEqual(repaired.Policies, renamed.Policies) {
			then = c.outlookOf(c.submit(repaired, how))
		}
		if worst(then).proven() {
			cause := finding(Sticks, model.InheritedSelector, wording.RulesBlockReplica{Pod: blocked, Source: source, Cluster: s.Cluster.Name})
			return append([]Finding{c.ifRepaired(cause, s.Cluster, wording.RenameRules, model.Rewrite).also(remedy)}, then...)
		}
	}
	findings := c.outlook(s, q)
	if len(findings) == 0 {
		return nil
	}
	first := findings[0]
	if first.Reason != model.StaleSelector {
		first = first.also(wording.RulesNameSource{Source: source})
	}
	switch {
	case worst(after).rank() < worst(findings).rank() && worst(after).proven():
		// Any other way out was tried with the rules as they are.
		first = first.also(wording.RenamedFits).also(remedy)
	case !worst(after).proven() && !after[0].repeats(first):
		first = first.also(wording.RenamingNotEnough{Cause: model.Verbatim(after[0].Cause), Advice: model.Verbatim(after[0].Advice)})
	}
	return append([]Finding{first}, findings[1:]...)
}

// rewrittenByDaemon returns the Cluster as the daemon would leave it, and a pod that makes it act; or no pod.
// The daemon renames a policy only if that blocks a pod, and before any pod that takes the policy has got a node.
func (c *Checker) rewrittenByDaemon(s *kubeblocks.Submission, q forecast.Question) (*store.Cluster, *store.Pod) {
	start := forecast.Start(c.view, q)
	blockedPod := func(g *kubeblocks.PodGroup) *store.Pod {
		names := g.PodNames()
		r := lists.Find(q.Replicas, func(r forecast.FutureReplica) bool { return slices.Contains(names, r.Database.Name) })
		if pod := r.First(); pod != nil && g.Planned && !c.view.Fits(start, pod).Any() {
			return r.Database
		}
		return nil
	}
	var first *store.Pod
	repaired, _ := s.Renamed(func(placed *store.PlacedPolicy) bool {
		takers := lists.Filter(s.Groups, func(g *kubeblocks.PodGroup) bool { return slices.Contains(g.Sources, placed) })
		if len(takers) == 0 {
			return false
		}
		earliest := slices.Min(lists.Map(takers, s.Stage))
		blocked := lists.Map(lists.Filter(takers, func(g *kubeblocks.PodGroup) bool { return s.Stage(g) == earliest }), blockedPod)
		if slices.Contains(blocked, nil) {
			return false
		}
		if first == nil {
			first = blocked[0]
		}
		return true
	})
	return repaired, first
}

func noteRules(f *Forecast, s *kubeblocks.Submission, inherited bool) {
	for _, g := range s.Groups {
		others := lists.Filter(kubeblocks.ClustersNamed(g.Policy), func(name string) bool { return name != s.Cluster.Name })
		switch {
		case len(others) == 0 || inherited && f.Ending != EndsWell:
		case inherited:
			f.note(wording.RulesKeepNothingApart{Part: g.Component.Part(), Others: others})
		case f.Ending != EndsTogether:
			f.note(wording.RulesSelectOthers{Part: g.Component.Part(), Others: others})
		}
	}
}

func noteChanges(f *Forecast, s *kubeblocks.Submission, q forecast.Question) {
	var restarted []*store.Pod
	for _, r := range q.Replicas {
		if r.Outgoing != nil {
			restarted = append(restarted, r.Outgoing)
		}
	}
	if len(restarted) > 0 {
		f.note(wording.PodsAffected{Namespace: s.Cluster.Namespace, Pods: restarted})
	}
	if unwanted := s.Unwanted(); len(unwanted) > 0 {
		f.note(wording.PodsAffected{Namespace: s.Cluster.Namespace, Pods: unwanted, Deleted: true})
	}
	if len(q.Replicas) == 0 {
		f.note(wording.NoPodNeedsNode)
	}
}
