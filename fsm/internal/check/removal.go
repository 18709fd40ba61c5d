package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// checkRemovals applies safety rule 9 to what a change takes out of a Cluster: components, shards, replicas and volumes.
func (c *Checker) checkRemovals(f *Forecast, s *kubeblocks.Submission, present *store.Cluster) {
	c.noteDepartures(f, s.Cluster)
	for _, before := range s.Present {
		after := lists.Find(s.Components, func(after *store.Component) bool { return after.Name == before.Name })
		switch {
		case before.Replicas == 0 && !c.hasVolume(before, before.Name+"-0"):
		case after != nil:
			c.checkRemovedReplicas(f, s, before, after)
			checkRemovedTemplates(f, s, after)
			checkRemovedVolumes(f, s, present, before)
		case len(before.Claims) == 0:
		case kubeblocks.PartNamed(s.Cluster, before.Part()).Name == "":
			f.add(finding(RisksData, componentRemoved, wording.ComponentDropped{Part: before.Part()}))
		default:
			f.add(finding(CannotTell, componentRemoved, wording.ShardDropped{Part: before.Part()}))
		}
	}
}

// checkRemovedReplicas covers a scale-in, and a change of instance templates, by which replicas get other names and new volumes.
func (c *Checker) checkRemovedReplicas(f *Forecast, s *kubeblocks.Submission, before, after *store.Component) {
	if after.Replicas == 0 && kubeblocks.Before1(s.Cluster) {
		return // Before 1.0, a scaling to zero keeps the claims.
	}
	names, wanted := kubeblocks.InstanceNames(before), kubeblocks.InstanceNames(after)
	removed := lists.Filter(names, func(name string) bool { return !slices.Contains(wanted, name) && c.hasVolume(before, name) })
	if len(removed) == 0 {
		return
	}
	pods := lists.Filter(s.Databases, func(pod *store.Pod) bool { return pod.Owner.Name == before.Name })
	kept := func(pod *store.Pod) bool { return slices.Contains(wanted, pod.Name) }
	if !slices.ContainsFunc(names, func(name string) bool { return slices.Contains(wanted, name) && c.hasVolume(before, name) }) {
		f.add(c.withNewestBackup(pods, finding(RisksData, model.NoOtherCopy, wording.NoReplicaRemains{Component: before})))
		return
	}
	if len(pods) == 0 {
		f.add(finding(CannotTell, model.NoOtherCopy, wording.RemainingMayBeStale{Component: before}))
		return
	}
	replicas := kubeblocks.ReplicasOf(c.view, pods[0])
	primary := lists.Find(pods, func(pod *store.Pod) bool { return !kept(pod) && kubeblocks.ReplicasOf(c.view, pod).IsPrimary() })
	definition := kubeblocks.DefinitionOf(c.view.Snap, before.Definition)
	survives := func(pod *store.Pod) bool { return replicas.Available(pod) && replicas.RebuildOf(pod) == nil }
	leads := func(pod *store.Pod) bool { return survives(pod) && replicas.HoldsTopRole(pod) }
	switch {
	case !slices.ContainsFunc(lists.Filter(pods, kept), survives):
		f.add(c.withNewestBackup(pods, finding(RisksData, model.NoOtherCopy, wording.NoneAvailableRemains{Component: before})))
	case !replicas.HasTopRole():
		f.add(finding(CannotTell, model.NoOtherCopy, wording.MayExistNowhereElse{Replicas: removed}))
	case primary == nil && !slices.ContainsFunc(lists.Filter(pods, kept), leads):
		f.add(c.withNewestBackup(pods, finding(RisksData, model.NoPrimary, wording.NoPrimaryRemains{Component: before, Removed: removed}).
			also(wording.WaitForRemainingPrimary)))
	case primary == nil:
	case slices.ContainsFunc(lists.Filter(pods, kept), leads):
		f.add(finding(RisksData, model.HoldsPrimaryRole, wording.RemovesRivalPrimary{Pod: primary, Role: kubeblocks.Role(primary)}).
			also(wording.AskWhichIsPrimary))
	case !replicas.Available(primary), definition != nil && definition.NoSwitchover,
		!slices.ContainsFunc(lists.Filter(pods, kept), replicas.CanTakeOver):
		f.add(finding(RisksData, model.HoldsPrimaryRole, wording.RemovesWithoutHandover{Pod: primary, Role: kubeblocks.Role(primary)}).
			also(wording.WaitForRemainingRole))
	default:
		// A Ready standby may be empty, or far behind.
		f.add(finding(CannotTell, model.HoldsPrimaryRole, wording.RemovesPrimary{Pod: primary, Role: kubeblocks.Role(primary)}).
			also(wording.SwitchOverBeforehand))
	}
}

func (c *Checker) hasVolume(component *store.Component, pod string) bool {
	claims := kubeblocks.ClaimsOfInstance(c.view, component.Namespace, component.Labels.Get(store.LabelCluster), pod)
	names := lists.Map(component.Claims, func(template store.ClaimTemplate) string { return template.Name + "-" + pod })
	claims = append(claims, c.view.Claims(component.Namespace, names)...)
	return slices.ContainsFunc(claims, func(claim *store.Claim) bool { return claim.Bound })
}

func (c *Checker) withNewestBackup(pods []*store.Pod, found Finding) Finding {
	if len(pods) == 0 {
		return found
	}
	return found.also(diagnose.NewestBackup(c.view, pods[0]))
}

// checkRemovedTemplates covers a pod whose instance template goes, or the last pods outside any template. KubeBlocks 0.9
// and 1.0 then fail on that pod in every pass but the first, which may not get as far as deleting it.
func checkRemovedTemplates(f *Forecast, s *kubeblocks.Submission, after *store.Component) {
	untemplated := after.Replicas
	for _, template := range after.Templates {
		untemplated -= template.Replicas
	}
	for _, pod := range lists.Filter(s.Databases, func(pod *store.Pod) bool { return pod.Owner.Name == after.Name }) {
		name := kubeblocks.TemplateOf(pod)
		orphaned := name == "" && untemplated == 0 || name != "" && kubeblocks.TemplateNamed(after.Templates, name).Name == ""
		if orphaned && after.Replicas > 0 && !after.Stopped {
			f.add(finding(CannotTell, invalid, wording.NoTemplateLeft{Pod: pod}))
			return
		}
	}
}

// checkRemovedVolumes covers a claim template that is dropped or renamed. KubeBlocks then mounts an emptyDir under its name.
func checkRemovedVolumes(f *Forecast, s *kubeblocks.Submission, present *store.Cluster, before *store.Component) {
	for _, g := range lists.Filter(s.Groups, func(g *kubeblocks.PodGroup) bool { return g.Component.Name == before.Name }) {
		wanted := g.ClaimTemplates(s.Cluster)
		for _, template := range (&kubeblocks.PodGroup{Component: before, Template: g.Template}).ClaimTemplates(present) {
			if !slices.ContainsFunc(wanted, func(other store.ClaimTemplate) bool { return other.Name == template.Name }) {
				f.add(finding(RisksData, volumeRemoved, wording.ClaimTemplateDropped{Template: template.Name, Part: before.Part()}))
			}
		}
	}
}
