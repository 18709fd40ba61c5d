package request

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/diagnose"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/repair"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func explain(v *view.View, o observation) model.Plan {
	request := o.request
	switch o.obstacle {
	case failed:
		return o.explainFailure(v)
	case queued:
		return explainQueued(v, o)
	case notBegun:
		return explainNotBegun(v, request)
	}
	return o.explainWork(v)
}

// explainWork says why a request that has begun does not get on.
func (w work) explainWork(v *view.View) model.Plan {
	request := w.request
	switch claim := w.expanding; {
	case w.cannotExpand(v):
		return model.Blocking(model.ExpansionFailed,
			model.Textf("OpsRequest %s waits for the claim %s to grow, and the storage will not expand it.",
				request.Name, claim.Name)).
			Explain(model.NotScheduling, diagnose.LastWord(claim, claim.LastWord)).
			Also(diagnose.Reported(v, claim, resizeFailures...)).
			Also(model.Textf("The volume keeps its size and its data, so keep the claim. Remove the cause, or ask for a size that the storage can "+
				"give.")).
			Run(kubectl.Describe(claim)).About(nil, store.KeyOf(claim))
	case claim != nil && !w.held():
		return w.explainSlowExpansion(v)
	case lacksBackup(v, request):
		return diagnose.ExplainBackup(v, *request.Backup, request).Dated(request.Created)
	case w.stall.Found():
		return w.stall.Explain(v)
	case w.troubled != nil:
		return diagnose.CauseOf(v, w.troubled)
	}
	if p := w.explainStandstill(v); p.Found() {
		return p
	}
	p := diagnose.Unrecognised(v, request, request.LastWord, w.lastProgress(),
		model.Textf("OpsRequest %s (%s) waits for %s, and has shown no progress for a long time.", request.Name, request.Type, w.awaited().For))
	return w.withWordsOfComponents(v, p.Also(model.Textf("%s", progressOf(request))))
}

// withWordsOfComponents quotes the first component of the request that reports trouble. A request's own status seldom does.
func (w work) withWordsOfComponents(v *view.View, p model.Plan) model.Plan {
	for _, component := range store.OfCluster[*store.Component](v.Snap, w.request.Namespace, w.request.Cluster) {
		words := model.Phrases{diagnose.LastWord(component, component.LastWord), diagnose.ReportedSince(v, component, w.startedAt())}
		if workload := store.Get[*store.Workload](v.Snap, component.Namespace, component.Name); workload != nil {
			words = append(words, diagnose.LastWord(workload, workload.LastWord), diagnose.ReportedSince(v, workload, w.startedAt()))
		}
		words = lists.Filter(words, func(p model.Phrase) bool { return p != nil })
		if len(words) > 0 && kubeblocks.Concerns(w.request, component.Part()) {
			return p.Also(words)
		}
	}
	return p
}

// explainSlowExpansion says which half of an expansion is not done: the volume, or the file system on it.
func (w work) explainSlowExpansion(v *view.View) model.Plan {
	claim := w.expanding
	p := model.Blocking(model.ExpansionFailed,
		model.Textf("OpsRequest %s has waited a long time for the claim %s to grow.", w.request.Name, claim.Name)).
		Explain(model.Undecided,
			model.Textf("The storage reports no error. Check that the resizer of the StorageClass %s is running.", claim.Class))
	if strings.Contains(claim.Resize, "FileSystem") || strings.Contains(claim.Resize, "NodeResize") {
		p = p.Explain(model.Undecided, model.Textf("The volume has grown, and the kubelet has yet to grow its file system. "+
			"Some drivers do that only when the pod is started again."))
	}
	p = p.Also(diagnose.LastWord(claim, claim.LastWord)).Also(diagnose.Reported(v, claim))
	if pod := lists.Find(w.pods, func(pod *store.Pod) bool { return slices.Contains(pod.Claims, claim.Name) }); pod != nil {
		p = p.Also(model.Textf("Pod %s mounts it.", pod.Name)).Also(diagnose.Reported(v, pod, resizeFailures...))
	}
	return p.Also(model.Textf("The volume keeps its data, so keep the claim.")).
		Run(kubectl.Describe(claim)).About(nil, store.KeyOf(claim)).Dated(w.startedAt()).After(model.ShortPatience)
}

func explainQueued(v *view.View, o observation) model.Plan {
	ahead, cause := o.ahead.request, model.Plan{}
	if kubeblocks.Begun(ahead) {
		cause = o.ahead.explainWork(v)
	} else {
		cause = explainNotBegun(v, ahead)
	}
	p := model.Blocking(model.Queued, model.Textf("OpsRequest %s is queued behind OpsRequest %s, which is not getting on. %s",
		o.request.Name, ahead.Name, cause.Cause)).
		Explain(model.NeedsPerson, model.Textf("KubeBlocks runs a cluster's requests one at a time, so this one starts when %s has ended. "+
			"Ask berth about that request for the ways to finish it or to end it.", ahead.Name)).
		Run(model.Command{"berth", "explain", "opsrequest/" + ahead.Name, "--namespace=" + ahead.Namespace}).
		About(o.ahead.troubled, store.KeyOf(ahead)).Dated(o.request.Created)
	for _, r := range kubeblocks.VolumesAtStake(v, o.request) {
		if !repair.HasCopyOnceEnded(v, r, ahead) {
			return repair.GuardCopy(v, p, r)
		}
	}
	return p
}

func explainNotBegun(v *view.View, request *store.Request) model.Plan {
	p := diagnose.Unrecognised(v, request, request.LastWord, request.Created,
		model.Textf("KubeBlocks has not started on OpsRequest %s (%s), although no other request is ahead of it.", request.Name, request.Type))
	cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster)
	event := diagnose.Warning(v, request)
	switch unfit, hold := misfit(v, request), holdOn(v, request); {
	case lacksBackup(v, request):
		return diagnose.ExplainBackup(v, *request.Backup, request).Dated(request.Created)
	case unfit != nil:
		return diagnose.Objected(unfit, request, request.LastWord).Also(model.Textf("Delete this request, and make a new one.")).
			Dated(request.Created)
	case event != nil && event.Message != "":
		return p.Because(model.RequestStalled,
			model.Textf("KubeBlocks cannot start on OpsRequest %s (%s): %s.", request.Name, request.Type, event.Message)).
			Explain(model.NotScheduling, model.Textf("It keeps trying. Remove the cause, or delete the request.")).Run(kubectl.Describe(request))
	case event != nil && request.Phase == kubeblocks.Creating:
		return p.Because(model.RequestStalled, model.Textf("KubeBlocks has accepted OpsRequest %s (%s), and keeps failing to start on it.",
			request.Name, request.Type)).
			Explain(model.NotScheduling, model.Textf("Its Event %s has the error. Remove the cause, or delete the request.", event.Reason)).
			Run(kubectl.Describe(request))
	case request.Phase != "" && hold.Found():
		cause := hold.Explain(v)
		return cause.Because(cause.Reason, model.Textf("OpsRequest %s (%s) does not begin. %s", request.Name, request.Type, cause.Cause))
	case request.Phase == "":
		return p.Also(model.Textf("It has no phase at all, so check that the controller is running."))
	case request.Phase == kubeblocks.Creating: // it is past the check of the Cluster's phase
	case cluster != nil && cluster.Phase != kubeblocks.Running && cluster.Phase != "":
		return p.Explain(model.Undecided,
			model.Textf("Cluster %s is %s, and most requests wait until it is Running.", cluster.Name, cluster.Phase)).
			Also(diagnose.LastWord(request, request.LastWord)).Run(p.Commands...).After(p.Patience)
	}
	return p
}
