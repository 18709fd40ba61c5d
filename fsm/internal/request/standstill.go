package request

import (
	"cmp"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const reconfiguring = "Reconfiguring"

// explainStandstill names what a request of its type waits for, where no pod, Job or component shows a fault.
// The plan is empty if berth knows of nothing.
func (w work) explainStandstill(v *view.View) model.Plan {
	request := w.request
	stalled := func(awaited model.Phrase) model.Plan {
		return model.Blocking(model.RequestStalled, wording.RequestStands{How: wording.HasLongWaited, Request: request, Why: awaited}).
			Explain(model.NotScheduling, progressOf(request)).Dated(w.lastProgress())
	}
	step := lists.Find(request.Steps, func(s store.ProgressDetail) bool { return s.Action != "" })
	switch backup := backupMadeBy(v, request); {
	case request.Type == reconfiguring:
		return w.withParameter(v, stalled(wording.ParametersAwaited))
	case request.Type == "Expose":
		return stalled(wording.ServiceAwaited).Also(wording.ServicesUnread).
			Run(model.Command{"kubectl", "describe", "services", "--namespace=" + request.Namespace,
				"--selector=" + store.LabelCluster + "=" + request.Cluster})
	case backup != nil && backup.Phase != kubeblocks.Completed:
		return stalled(wording.WorkAwaited{Step: wording.ForOwnBackup, Name: backup.Name, Other: cmp.Or(backup.Phase, "New")}).
			Also(diagnose.RepoTrouble(v, backup)).Also(diagnose.Reported(v, backup)).
			Run(kubectl.Describe(backup))
	case step.Action == store.PreCheck:
		return stalled(wording.WorkAwaited{Step: wording.ForPrecondition, Name: step.Part}).Run(kubectl.Describe(request))
	case step.Action != "":
		return stalled(wording.WorkAwaited{Step: wording.ForCustomAction, Name: step.Action, Other: step.Part}).
			Also(diagnose.Reported(v, request)).
			Run(kubectl.Describe(request))
	case len(request.Handovers) > 0:
		return w.withHandover(v, stalled(wording.WorkAwaited{Step: wording.ForSwitchover, Name: request.Handovers[0].From}))
	}
	for _, workload := range store.OfCluster[*store.Workload](v.Snap, request.Namespace, request.Cluster) {
		if why := whyNotUpdated(v, workload); why != nil && kubeblocks.Concerns(request, kubeblocks.PartOf(workload.Labels)) {
			return stalled(wording.WorkAwaited{Step: wording.ForPodUpdates, Name: workload.Name}).Also(why).Run(kubectl.Describe(workload))
		}
	}
	return model.Plan{}
}

func (w work) withHandover(v *view.View, p model.Plan) model.Plan {
	from := store.Get[*store.Pod](v.Snap, w.request.Namespace, w.request.Handovers[0].From)
	if from == nil {
		return p.Also(wording.ThatPodIsAbsent).Run(kubectl.Describe(w.request))
	}
	return diagnose.WithAgentLogs(p.Also(diagnose.Reported(v, w.request)), store.LifecycleAction{}, nil, []*store.Pod{from})
}

// whyNotUpdated says why an InstanceSet leaves its pods as they are on purpose; or is nil.
func whyNotUpdated(v *view.View, workload *store.Workload) model.Phrase {
	component := store.Get[*store.Component](v.Snap, workload.Namespace, workload.Name)
	switch {
	case workload.LastWord.Reason == "InstanceUpdateRestricted":
		return wording.StrictlyInPlace
	case workload.Held:
		return wording.UpdatesOnDelete
	case workload.Paused && component != nil && !component.Stopped && component.Phase != "Stopped":
		return wording.PausedChangesNoPod
	}
	return nil
}

// parameterOf returns the Parameter that carries a request out, or nil.
func parameterOf(v *view.View, request *store.Request) *store.Parameter {
	if request.Type != reconfiguring {
		return nil
	}
	return store.Get[*store.Parameter](v.Snap, request.Namespace, request.Name)
}

// parameterFails holds once the Parameter has had time to get over an error.
func (w work) parameterFails(v *view.View) bool {
	parameter := parameterOf(v, w.request)
	return parameter != nil && strings.Contains(parameter.LastWord.Reason, "Failed") && v.Elapsed(w.lastProgress(), model.StallAfter)
}

// withParameter points at the objects that hold the reason why a change of parameters has not taken effect.
func (w work) withParameter(v *view.View, p model.Plan) model.Plan {
	request := w.request
	part := lists.Find(request.Parts, func(string) bool { return true })
	parameter := parameterOf(v, request)
	if parameter != nil {
		p, part = p.Also(diagnose.LastWord(parameter, parameter.LastWord)), cmp.Or(parameter.Component, part)
	}
	components := store.OfCluster[*store.Component](v.Snap, request.Namespace, request.Cluster)
	component := lists.Find(components, func(c *store.Component) bool { return c.Part() == part || c.Name == request.Cluster+"-"+part })
	describe := func(resource, name string) model.Command {
		return model.Command{"kubectl", "describe", resource + "/" + name, "--namespace=" + request.Namespace}
	}
	commands := []model.Command{describe("parameters.parameters.kubeblocks.io", request.Name)}
	switch {
	case component == nil:
		return p.Also(wording.SeeParameter).Run(commands...)
	case component.MergesPolicies:
		p, commands = p.Also(wording.RequestHint{Says: wording.SeeConfiguration, Name: component.Name}),
			[]model.Command{describe("configurations.apps.kubeblocks.io", component.Name)}
	default:
		p = p.Also(wording.RequestHint{Says: wording.SeeParameters, Name: request.Name, Other: component.Name})
		commands = append(commands, describe("componentparameters.parameters.kubeblocks.io", component.Name))
	}
	if parameter != nil && slices.Contains([]string{parameter.Phase, parameter.LastWord.Reason}, "MergeFailed") {
		return p.Also(wording.ParameterRefused).Run(commands...)
	}
	if pods := kubeblocks.PodsOf(v.Snap, component); len(pods) > 0 {
		p = p.Also(wording.RequestHint{Says: wording.SeeReloaderLog, Name: kubeblocks.Reloader})
		commands = append(commands, kubectl.Logs(pods[0], kubeblocks.Reloader, false))
	}
	return p.Run(commands...)
}
