package check

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/lists"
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
			f.add(finding(RisksData, componentRemoved, "The manifest lacks the component %s, so KubeBlocks would remove it with its volumes.",
				before.Part()))
		default:
			f.add(finding(CannotTell, componentRemoved, "KubeBlocks would remove a shard of %s with all of its replicas, "+
				"and berth cannot see whether the engine moves its data to the other shards first.", before.Part()))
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
		f.add(c.withNewestBackup(pods, finding(RisksData, model.NoOtherCopy, "None of the present replicas of %s would remain.", before.Name)))
		return
	}
	if len(pods) == 0 {
		f.add(finding(CannotTell, model.NoOtherCopy, "%s has no pod, so berth cannot tell whether the volumes that remain are up to date.",
			before.Name))
		return
	}
	replicas := kubeblocks.ReplicasOf(c.view, pods[0])
	primary := lists.Find(pods, func(pod *store.Pod) bool { return !kept(pod) && kubeblocks.ReplicasOf(c.view, pod).IsPrimary() })
	definition := kubeblocks.DefinitionOf(c.view.Snap, before.Definition)
	survives := func(pod *store.Pod) bool { return replicas.Available(pod) && replicas.RebuildOf(pod) == nil }
	leads := func(pod *store.Pod) bool { return survives(pod) && replicas.HoldsTopRole(pod) }
	switch {
	case !slices.ContainsFunc(lists.Filter(pods, kept), survives):
		f.add(c.withNewestBackup(pods, finding(RisksData, model.NoOtherCopy,
			"No replica of %s that would remain is available, so those that go may hold the only copy of the data.", before.Name)))
	case !replicas.HasTopRole():
		f.add(finding(CannotTell, model.NoOtherCopy, "This engine has no primary, so berth cannot tell whether the data of %s exists elsewhere.",
			model.List(removed)))
	case primary == nil && !slices.ContainsFunc(lists.Filter(pods, kept), leads):
		f.add(c.withNewestBackup(pods, finding(RisksData, model.NoPrimary, "No replica of %s that would remain is an available primary, "+
			"so %s may hold the newest data.", before.Name, model.List(removed)).also("Wait until one that remains is the primary.")))
	case primary == nil:
	case slices.ContainsFunc(lists.Filter(pods, kept), leads):
		f.add(finding(RisksData, model.HoldsPrimaryRole, "Pod %s is the %s, and so is a replica that would remain: each may hold writes "+
			"that the other lacks.", primary.Name, kubeblocks.Role(primary)).also("Ask the engine which one is right."))
	case !replicas.Available(primary), definition != nil && definition.NoSwitchover,
		!slices.ContainsFunc(lists.Filter(pods, kept), replicas.CanTakeOver):
		f.add(finding(RisksData, model.HoldsPrimaryRole, "Pod %s is the %s, and KubeBlocks could not hand that role over before it goes.",
			primary.Name, kubeblocks.Role(primary)).also("Wait until a replica that remains has that role."))
	default:
		// A Ready standby may be empty, or far behind.
		f.add(finding(CannotTell, model.HoldsPrimaryRole, "Pod %s is the %s, and nothing shows that a replica which remains has all its data.",
			primary.Name, kubeblocks.Role(primary)).
			also("KubeBlocks asks for a switchover first, but goes on if that fails, so switch over beforehand."))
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
	return found.also("%s", diagnose.NewestBackup(c.view, pods[0]))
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
			f.add(finding(CannotTell, invalid, "No instance template would be left for pod %s, and KubeBlocks before 1.2 may then stall "+
				"with the old and the new pods side by side.", pod.Name))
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
				f.add(finding(RisksData, volumeRemoved, "The manifest lacks the volumeClaimTemplate %s of %s, "+
					"so each pod that is made again would start without that data.", template.Name, before.Part()))
			}
		}
	}
}
