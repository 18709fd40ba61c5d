package request

import (
	"slices"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// explainFailure follows a failed request to what failed. The objects decide, and a message is only quoted, since its
// wording changes between releases.
func (w work) explainFailure(v *view.View) model.Plan {
	request := w.request
	p := model.Blocking(model.RequestFailed, wording.RequestStands{How: wording.HasFailed, Request: request}).
		Explain(model.CannotFinish, nil)
	step := lists.Find(request.Steps, func(s store.ProgressDetail) bool { return s.Status == kubeblocks.Failed })
	refused := request.LastWord.Reason != "OpsRequestFailed" && request.Started == 0 && len(request.Steps) == 0
	found := w.missingTarget(v, p)
	if step.Status != "" {
		found = w.failedStep(v, p, step)
	}
	if !found.Found() {
		found = w.failedElsewhere(v, p)
	}
	quoted := !found.Found() && request.LastWord.Message != ""
	if quoted {
		found = w.failedAs(p, wording.FailedAs{How: wording.InItsOwnWords, Why: model.Verbatim(request.LastWord.Message)})
	}
	if !found.Found() {
		found = w.unmetCondition(v, p)
	}
	if !found.Found() && refused {
		found = w.failedAs(p, wording.RefusedOutright).Also(wording.SeeLastCondition)
	}
	if found.Found() {
		p = found
	}
	if p = p.Also(progressOf(request)); !quoted && (request.LastWord.Message != "" || step.Status == "") {
		p = p.Also(diagnose.LastWord(request, request.LastWord))
	}
	if !refused && !slices.Contains([]string{"Switchover", "Backup"}, request.Type) {
		p = p.Also(wording.ChangesStay)
	}
	if !w.handedOverSince(v, step) {
		p = p.Also(wording.MakeNewRequest)
	}
	return p.Run(append(p.Commands, kubectl.Describe(request))...)
}

// handedOverSince holds for a switchover whose candidates got their role after KubeBlocks had given up.
func (w work) handedOverSince(v *view.View, step store.ProgressDetail) bool {
	return step.Role != "" && len(w.request.Handovers) > 0 && lists.Every(w.request.Handovers, func(h store.Handover) bool {
		to := store.Get[*store.Pod](v.Snap, w.request.Namespace, h.To)
		return to != nil && kubeblocks.Role(to) == step.Role
	})
}

func (w work) failedAs(p model.Plan, how model.Phrase) model.Plan {
	return p.Because(model.RequestFailed, wording.RequestStands{How: wording.HasFailedAs, Request: w.request, Why: how})
}

// progressOf quotes the first entry of a request's progress that has something to say; or is nil.
func progressOf(request *store.Request) model.Phrase {
	step := lists.Find(request.Steps, func(s store.ProgressDetail) bool { return s.Message != "" })
	if step.Message == "" {
		return nil
	}
	return wording.ProgressSays{Step: step}
}

// missingTarget finds something that the request names and that does not exist. The plan is empty otherwise.
func (w work) missingTarget(v *view.View, p model.Plan) model.Plan {
	request := w.request
	cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster)
	if cluster == nil || len(cluster.Parts) == 0 || request.Started != 0 {
		return model.Plan{}
	}
	components := store.OfCluster[*store.Component](v.Snap, cluster.Namespace, cluster.Name)
	for _, name := range request.Parts {
		isShard := slices.ContainsFunc(components, func(c *store.Component) bool { return c.Name == cluster.Name+"-"+name })
		if kubeblocks.PartNamed(cluster, name).Name == "" && !isShard {
			return w.failedAs(p, wording.FailedAs{How: wording.PartAbsent, Name: cluster.Name, Other: name}).
				Also(wording.PartsOnOffer{Cluster: cluster})
		}
	}
	return model.Plan{}
}

func (w work) failedStep(v *view.View, p model.Plan, step store.ProgressDetail) model.Plan {
	object := v.Snap.Get(step.Object)
	switch {
	case w.request.Type == "Switchover" && step.Object.Kind != store.KindJob:
		return w.failedSwitchover(v, p, step)
	case step.Action == store.PreCheck:
		return w.failedAs(p, wording.FailedAs{How: wording.PreconditionUnmet, Name: step.Part})
	case step.Action != "":
		p = w.failedAs(p, wording.FailedAs{How: wording.CustomActionFailed, Name: step.Action, Other: step.Part})
	case step.Object.Kind == store.KindClaim:
		p = w.failedAs(p, wording.FailedAs{How: wording.ClaimDidNotGrow, Name: step.Object.Name}).Also(wording.KeepTheClaim)
	case step.Object.Kind == store.KindPod:
		p = w.failedAs(p, wording.FailedAs{How: wording.PodDidNotComeThrough, Name: step.Object.Name})
	case step.Object.Name != "":
		p = w.failedAs(p, wording.FailedAs{How: wording.ObjectFailed, Other: string(step.Object.Kind), Name: step.Object.Name})
	default:
		return w.failedAs(p, wording.FailedAs{How: wording.PartStepFailed, Name: step.Part})
	}
	switch object := object.(type) {
	case *store.Claim:
		return p.Also(diagnose.LastWord(object, object.LastWord)).
			Also(diagnose.Reported(v, object, resizeFailures...)).
			Run(kubectl.Describe(object))
	case *store.Job:
		return diagnose.WithJobLog(v, p, []*store.Job{object})
	case *store.Pod:
		return w.withStateOf(v, p, object)
	}
	return p
}

// withStateOf says how a pod is now. It may have recovered since the request failed.
func (w work) withStateOf(v *view.View, p model.Plan, pod *store.Pod) model.Plan {
	restores := store.OwnedBy[*store.Restore](v.Snap, w.request.UID)
	restore := lists.Find(restores, func(r *store.Restore) bool { return r.Phase == kubeblocks.Failed })
	switch {
	case restore != nil:
		return p.Also(wording.RequestHint{Says: wording.FillingFailed, Name: restore.Name}).
			Also(diagnose.LastWord(restore, restore.LastWord)).Run(kubectl.Describe(restore))
	case !kubeblocks.IsDatabasePod(pod):
		return p.Also(wording.RequestHint{Says: wording.PodLogSaysWhy, Name: pod.Name}).
			Run(kubectl.On("logs", store.KeyOf(pod), "--all-containers"))
	case diagnose.Troubled(v, []*store.Pod{pod}) != nil:
		cause := diagnose.CauseOf(v, pod)
		return p.Also(cause.Cause).Run(model.Command{"berth", "explain", "pod/" + pod.Name, "--namespace=" + pod.Namespace})
	case pod.Ready && kubeblocks.Role(pod) == "" && kubeblocks.ReplicasOf(v, pod).HasRoles():
		return diagnose.WithAgentLogs(p.Also(wording.ReadyWithoutRole), store.LifecycleAction{}, nil, []*store.Pod{pod})
	case pod.Ready:
		return p.Also(wording.ReadyByNow).Run(kubectl.Describe(pod))
	}
	return p.Also(wording.ThatPodNotReady).Also(diagnose.Reported(v, pod)).Run(kubectl.Describe(pod))
}

// failedSwitchover goes by the roles that the pods have now.
func (w work) failedSwitchover(v *view.View, p model.Plan, step store.ProgressDetail) model.Plan {
	podNamed := func(name string) *store.Pod { return store.Get[*store.Pod](v.Snap, w.request.Namespace, name) }
	handover := lists.Find(w.request.Handovers, func(h store.Handover) bool {
		from := podNamed(h.From)
		return len(w.request.Handovers) == 1 || from != nil && kubeblocks.PartOf(from.Labels) == step.Part
	})
	from, to, role := podNamed(handover.From), podNamed(handover.To), step.Role
	switch {
	case role == "":
		p = w.failedAs(p, wording.FailedAs{How: wording.RoleNotMoved, Name: step.Part})
	case to != nil && kubeblocks.Role(to) == role:
		return w.failedAs(p, wording.FailedAs{How: wording.RoleCameLate, Name: to.Name, Other: role}).Also(wording.DoNotRepeatSwitchover)
	case handover.To != "":
		p = w.failedAs(p, wording.FailedAs{How: wording.RoleNotGiven, Name: handover.To, Other: role})
	default:
		p = w.failedAs(p, wording.FailedAs{How: wording.RoleNotTaken, Other: role, Name: handover.From})
	}
	if from == nil {
		return p
	}
	if role != "" && kubeblocks.Role(from) == role {
		p = p.Also(wording.RequestHint{Says: wording.StillLabelled, Name: from.Name, Other: role})
	}
	p = p.Also(wording.AskWhoLeads)
	component := store.Get[*store.Component](v.Snap, from.Namespace, from.Cluster()+"-"+from.Labels.Get(store.LabelComponent))
	if component == nil || component.MergesPolicies {
		return p
	}
	return diagnose.WithAgentLogs(p, kubeblocks.ActionOf(v.Snap, component, store.Switchover), kubeblocks.PodsOf(v.Snap, component),
		[]*store.Pod{from})
}

// failedElsewhere covers the types whose work another object does, and whose own status says little. The plan may be empty.
func (w work) failedElsewhere(v *view.View, p model.Plan) model.Plan {
	request := w.request
	if backup := backupMadeBy(v, request); backup != nil && backup.Phase == kubeblocks.Failed {
		p = w.failedAs(p, wording.FailedAs{How: wording.OwnBackupFailed, Name: backup.Name}).
			Also(diagnose.LastWord(backup, backup.LastWord)).Also(diagnose.RepoTrouble(v, backup)).
			Run(kubectl.Describe(backup))
		return diagnose.WithJobLog(v, p, store.OwnedBy[*store.Job](v.Snap, backup.UID))
	}
	if request.Type == reconfiguring && request.Started != 0 {
		return w.withParameter(v, w.failedAs(p, wording.ParametersNotApplied))
	}
	if o := misfit(v, request); o != nil && store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster) == nil {
		return w.failedAs(p, wording.FailedAs{How: wording.NotRestorableAsAsked, Why: o.Cause}).Also(o.Advice).Run(o.Next)
	}
	for _, restore := range store.OfCluster[*store.Restore](v.Snap, request.Namespace, request.Cluster) {
		if restore.Phase == kubeblocks.Failed && restore.Created >= request.Created && mayUseBackups(request) {
			return w.failedAs(p, wording.FailedAs{How: wording.OwnRestoreFailed, Name: restore.Name}).
				Also(diagnose.LastWord(restore, restore.LastWord)).
				Run(kubectl.Describe(restore))
		}
	}
	if pod := diagnose.Troubled(v, w.pods); pod != nil && request.Started != 0 && request.LastWord.Message == "" {
		return w.withStateOf(v, w.failedAs(p, wording.FailedAs{How: wording.PodUnwell, Name: pod.Name}), pod)
	}
	return model.Plan{}
}

func backupMadeBy(v *view.View, request *store.Request) *store.Backup {
	if request.Type != "Backup" {
		return nil
	}
	backups := store.BackupsOf(v.Snap, request.Namespace, request.Cluster)
	return lists.Find(backups, func(b *store.Backup) bool { return b.Request == request.Name })
}

// misfit returns why the Backup of a restore cannot give what is asked of it, or nil.
func misfit(v *view.View, request *store.Request) *kubeblocks.Objection {
	if request.Backup == nil {
		return nil
	}
	if backup, exists := v.Snap.Get(*request.Backup).(*store.Backup); exists {
		return kubeblocks.Misfit(v.Snap, backup, request.PointInTime)
	}
	return nil
}
