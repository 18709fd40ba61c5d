package diagnose

import (
	"regexp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// KubeBlocks retries a failed lifecycle action for good, and mostly reports it nowhere. So each is recognised by what
// it should have brought about. Every healthy operation passes through these states, which count only once they last.

func (h held) action(v *view.View, name string) (store.LifecycleAction, bool) {
	action := kubeblocks.ActionOf(v.Snap, h.component, name)
	return action, action.Name != ""
}

func (h held) podsNamed(names ...string) []*store.Pod {
	return lists.Filter(h.pods, func(pod *store.Pod) bool { return slices.Contains(names, pod.Name) })
}

func allReady(pods []*store.Pod) bool {
	return len(pods) > 0 && lists.Every(pods, func(pod *store.Pod) bool { return pod.Ready && !pod.Deleting })
}

// WithAgentLogs points at the agents that run an action. pods are the component's, and about those that it is for.
func WithAgentLogs(p model.Plan, action store.LifecycleAction, pods, about []*store.Pod) model.Plan {
	runners := kubeblocks.RunsIn(action, pods, about)
	switch {
	case len(runners) == 0 && action.Selector == "Role":
		return p.Also(wording.NoPodHasRole{Role: action.Role})
	case len(runners) == 0:
		return p
	}
	p = p.Also(wording.SeeAgentLog{Container: kubeblocks.Agent, Pods: runners})
	logs := lists.Map(lists.First(runners, model.MaxNamed), func(pod *store.Pod) model.Command {
		return kubectl.Logs(pod, kubeblocks.Agent, false)
	})
	return p.Run(slices.Concat(p.Commands, logs)...)
}

// failing begins the plan for an action that does not succeed.
func (h held) failing(v *view.View, action store.LifecycleAction, about []*store.Pod, cause model.Phrase) model.Plan {
	p := model.Blocking(model.ActionFailed, cause).Explain(model.NotScheduling, ReportedSince(v, h.component, h.stirred))
	if p = WithAgentLogs(p, action, h.pods, about); len(p.Commands) == 0 {
		return p.Run(kubectl.Describe(h.component))
	}
	return p
}

func (h held) leave(v *view.View) Stall {
	action, defined := h.action(v, store.MemberLeave)
	leaving := kubeblocks.Leaving(h.component, h.workload, h.pods)
	if !defined || len(leaving) == 0 {
		return Stall{}
	}
	return after(v, h.stirred, model.StallAfter, func(v *view.View) model.Plan {
		present := h.podsNamed(leaving...)
		if len(present) < len(leaving) {
			absent := lists.Filter(leaving, func(name string) bool { return len(h.podsNamed(name)) == 0 })
			return model.Blocking(model.ActionFailed, wording.LeaveNeedsPod{Component: h.component, Pods: absent}).
				Explain(model.NotScheduling, wording.FindWhyNoPod).Also(wording.TriesAgain).Run(kubectl.Describe(h.workload))
		}
		return h.failing(v, action, present, wording.LeaveFailing{Component: h.component, Pods: leaving}).
			Also(wording.TriesAgain).Also(wording.KeepLeavingPod)
	})
}

func (h held) newcomers(matches func(store.Joiner) bool) []*store.Pod {
	if h.workload == nil || h.component.Stopped {
		return nil
	}
	return h.podsNamed(lists.Map(lists.Filter(h.workload.Newcomers, matches), func(n store.Joiner) string { return n.Name })...)
}

// load covers dataDump and dataLoad, which are the two ends of one stream. While that is open, it may take any time.
func (h held) load(v *view.View) Stall {
	failed := h.newcomers(func(n store.Joiner) bool { return n.LoadFailed })
	unloaded := h.newcomers(func(n store.Joiner) bool { return n.Unloaded })
	pods, patience := lists.Filter(failed, func(pod *store.Pod) bool { return !isLoading(pod) }), FailingFor
	if len(pods) == 0 {
		pods, patience = lists.Filter(unloaded, func(pod *store.Pod) bool { return pod.Ready }), model.StallAfter
	}
	if len(pods) == 0 {
		return Stall{}
	}
	return after(v, h.stirred, patience, func(v *view.View) model.Plan {
		dump, _ := h.action(v, store.DataDump)
		sources := lists.Filter(h.pods, func(pod *store.Pod) bool { return !slices.Contains(unloaded, pod) })
		p := model.Blocking(model.ActionFailed, wording.LoadFailing{Pod: pods[0]}).
			Explain(model.NotScheduling, wording.SeeLoadLog{Container: kubeblocks.LoadingAgent}).
			Run(kubectl.Logs(pods[0], kubeblocks.LoadingAgent, false))
		return WithAgentLogs(p, dump, sources, nil)
	})
}

func isLoading(pod *store.Pod) bool {
	return pod.Status != nil && slices.ContainsFunc(pod.Status.Containers, func(c store.ContainerStatus) bool {
		return c.Name == kubeblocks.LoadingAgent && c.State == store.ContainerRunning
	})
}

func (h held) join(v *view.View) Stall {
	action, defined := h.action(v, store.MemberJoin)
	unjoined := lists.Filter(h.newcomers(func(n store.Joiner) bool { return n.Unjoined && !n.Unloaded }), kubeblocks.HasRun)
	if !defined || len(unjoined) == 0 {
		return Stall{}
	}
	return after(v, h.stirred, model.StallAfter, func(v *view.View) model.Plan {
		return h.failing(v, action, unjoined, wording.JoinFailing{Component: h.component, Pods: unjoined}).
			Also(wording.TriesAgain).Also(wording.JoinerIsNoCopy)
	})
}

func (h held) postProvision(v *view.View) Stall {
	action, defined := h.action(v, store.PostProvision)
	if !defined || h.component.Provisioned || h.workload == nil || len(h.pods) < int(h.workload.Replicas) || h.restoring(v) ||
		action.After == "ComponentReady" && h.component.Phase != kubeblocks.Running ||
		action.After == "ClusterReady" && h.cluster.Phase != kubeblocks.Running {
		return Stall{}
	}
	// The action may need other components, as that of a shard needs all the shards.
	all := lists.Filter(store.OfCluster[*store.Pod](v.Snap, h.cluster.Namespace, h.cluster.Name), kubeblocks.IsDatabasePod)
	if !allReady(all) {
		return Stall{}
	}
	return after(v, max(h.stirred, kubeblocks.LastChange(all)), model.StallAfter, func(v *view.View) model.Plan {
		p := h.failing(v, action, nil, wording.PostProvisionFailing{Component: h.component}).Also(wording.TriesAgain)
		if h.component.Stopped {
			return p.Also(wording.StopWaits)
		}
		return p
	})
}

// restoring holds while KubeBlocks has a Restore to finish before it runs any action.
func (h held) restoring(v *view.View) bool {
	return slices.ContainsFunc(store.OfCluster[*store.Restore](v.Snap, h.cluster.Namespace, h.cluster.Name), func(r *store.Restore) bool {
		return kubeblocks.OwnedByKind(r.Owner, store.KindComponent) && r.Phase != kubeblocks.Completed
	})
}

func (h held) roleProbe(v *view.View) Stall {
	action, defined := h.action(v, store.RoleProbe)
	roleless := lists.Filter(h.pods, func(pod *store.Pod) bool { return kubeblocks.Role(pod) == "" })
	if !defined || len(roleless) == 0 || h.workload == nil || len(h.workload.Roles) == 0 || !allReady(h.pods) ||
		h.component.Phase == kubeblocks.Running || h.restoring(v) {
		return Stall{}
	}
	return after(v, h.stirred, model.StallAfter, func(v *view.View) model.Plan {
		action.Selector = "" // a probe runs in each pod
		return h.failing(v, action, roleless, wording.RoleProbeFailing{Component: h.component, Pods: roleless}).
			Also(wording.RolelessGetsNoClient).After(model.LongPatience)
	})
}

func (h held) accounts(v *view.View) Stall {
	action, defined := h.action(v, store.AccountProvision)
	if !defined || h.component.AccountsPending == 0 || h.component.Phase != kubeblocks.Running || !allReady(h.pods) {
		return Stall{}
	}
	return after(v, max(h.stirred, h.component.AccountsPending), model.StallAfter, func(v *view.View) model.Plan {
		return h.failing(v, action, nil, wording.AccountsFailing{Component: h.component}).Also(wording.TriesAgain)
	})
}

func (h held) availableProbe(v *view.View) Stall {
	action, defined := h.action(v, store.AvailableProbe)
	if !defined || h.component.Unavailable == 0 || h.component.Phase != kubeblocks.Running || !allReady(h.pods) {
		return Stall{}
	}
	return after(v, h.stirred, model.StallAfter, func(v *view.View) model.Plan {
		action.Selector = ""
		return h.failing(v, action, nil, wording.AvailableProbeFailing{Component: h.component}).Also(LastWord(h.component, h.component.LastWord))
	})
}

// actionInMessage finds the action in the phrases that are kept of an agent's error.
var actionInMessage = regexp.MustCompile(`action:? (?:udf-)?([a-z]+(?:[A-Z][a-z]+)?)(?:[-a-z0-9]*)(?:, error| at pod|;|$)`)

// reportedError covers an error that KubeBlocks has kept reporting since the latest change. That of the reconfigure
// action is on the InstanceSet.
func (h held) reportedError(v *view.View) Stall {
	reporters := []store.Fact{h.component}
	if h.workload != nil {
		reporters = append(reporters, h.workload)
	}
	for _, reporter := range reporters {
		worded := lists.Filter(eventsOf(v, reporter, nil), func(event *store.Event) bool { return event.Message != "" })
		if len(worded) == 0 {
			continue
		}
		event := decidingEvent(worded)
		if event.Last < max(h.stirred, event.First)+store.Seconds(FailingFor.Seconds()) || v.Elapsed(event.Last, eventsLast) {
			continue
		}
		if named := actionInMessage.FindStringSubmatch(event.Message); named != nil {
			return stall(event.First, func(v *view.View) model.Plan {
				action, _ := h.action(v, named[1])
				p := model.Blocking(model.ActionFailed, wording.ActionFailing{Component: h.component, Action: named[1]}).
					Explain(model.NotScheduling, Reported(v, reporter))
				return WithAgentLogs(p, action, h.pods, nil).Also(wording.TriesAgain)
			})
		}
		lacksPods := h.workload != nil && len(h.pods) < int(h.workload.Replicas) // StallOfWorkload tells of that
		if reporter == h.component && (h.component.Unobserved || h.workload == nil) && !lacksPods && !kubeblocks.AsksForRestore(h.cluster) {
			return stall(event.First, func(v *view.View) model.Plan {
				return explainRefusal(v, h.component, store.LastWord{Message: event.Message})
			})
		}
	}
	return Stall{}
}

// awaitedActions says which actions a pod that is in trouble has yet to come through; or is nil.
func awaitedActions(v *view.View, pod *store.Pod) model.Phrase {
	workload := kubeblocks.WorkloadOf(v.Snap, pod)
	if workload == nil {
		return nil
	}
	switch n := lists.Find(workload.Newcomers, func(n store.Joiner) bool { return n.Name == pod.Name }); {
	case n.Unloaded:
		return wording.AwaitsLoad
	case n.Unjoined:
		return wording.AwaitsJoin
	}
	return nil
}
