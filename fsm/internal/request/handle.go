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
	"github.com/berth/berth/fsm/internal/wording"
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
		return model.Blocking(model.ExpansionFailed, wording.ExpansionAwaited{Request: request, Claim: claim, Refused: true}).
			Explain(model.NotScheduling, diagnose.LastWord(claim, claim.LastWord)).
			Also(diagnose.Reported(v, claim, resizeFailures...)).Also(wording.AskForPossibleSize).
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
		wording.RequestStands{How: wording.ShowsNoProgress, Request: request, Why: w.awaited().For})
	return w.withWordsOfComponents(v, p.Also(progressOf(request)))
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
	p := model.Blocking(model.ExpansionFailed, wording.ExpansionAwaited{Request: w.request, Claim: claim}).
		Explain(model.Undecided, wording.RequestHint{Says: wording.CheckResizer, Name: claim.Class})
	if strings.Contains(claim.Resize, "FileSystem") || strings.Contains(claim.Resize, "NodeResize") {
		p = p.Explain(model.Undecided, wording.FileSystemToGrow)
	}
	p = p.Also(diagnose.LastWord(claim, claim.LastWord)).Also(diagnose.Reported(v, claim))
	if pod := lists.Find(w.pods, func(pod *store.Pod) bool { return slices.Contains(pod.Claims, claim.Name) }); pod != nil {
		p = p.Also(wording.RequestHint{Says: wording.PodMountsIt, Name: pod.Name}).Also(diagnose.Reported(v, pod, resizeFailures...))
	}
	return p.Also(wording.KeepTheClaim).
		Run(kubectl.Describe(claim)).About(nil, store.KeyOf(claim)).Dated(w.startedAt()).After(model.ShortPatience)
}

func explainQueued(v *view.View, o observation) model.Plan {
	ahead, cause := o.ahead.request, model.Plan{}
	if kubeblocks.Begun(ahead) {
		cause = o.ahead.explainWork(v)
	} else {
		cause = explainNotBegun(v, ahead)
	}
	queue := wording.QueuedBehind{Request: o.request, Ahead: ahead, Why: cause.Cause}
	p := model.Blocking(model.Queued, queue).Explain(model.NeedsPerson, queue.Advice()).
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
		wording.RequestStands{How: wording.NotStartedOn, Request: request})
	cluster := store.Get[*store.Cluster](v.Snap, request.Namespace, request.Cluster)
	event := diagnose.Warning(v, request)
	switch unfit, hold := misfit(v, request), holdOn(v, request); {
	case lacksBackup(v, request):
		return diagnose.ExplainBackup(v, *request.Backup, request).Dated(request.Created)
	case unfit != nil:
		return diagnose.Objected(unfit, request, request.LastWord).Also(wording.ReplaceRequest).Dated(request.Created)
	case event != nil && event.Message != "":
		return p.Because(model.RequestStalled,
			wording.RequestStands{How: wording.CannotBeStarted, Request: request, Why: model.Verbatim(event.Message)}).
			Explain(model.NotScheduling, wording.StartIsRetried).Run(kubectl.Describe(request))
	case event != nil && request.Phase == kubeblocks.Creating:
		return p.Because(model.RequestStalled, wording.RequestStands{How: wording.KeepsFailingToStart, Request: request}).
			Explain(model.NotScheduling, wording.RequestHint{Says: wording.EventHasError, Name: event.Reason}).Run(kubectl.Describe(request))
	case request.Phase != "" && hold.Found():
		cause := hold.Explain(v)
		return cause.Because(cause.Reason, wording.RequestStands{How: wording.DoesNotBegin, Request: request, Why: cause.Cause})
	case request.Phase == "":
		return p.Also(wording.RequestHasNoPhase)
	case request.Phase == kubeblocks.Creating: // it is past the check of the Cluster's phase
	case cluster != nil && cluster.Phase != kubeblocks.Running && cluster.Phase != "":
		return p.Explain(model.Undecided, wording.RequestHint{Says: wording.ClusterNotRunningYet, Name: cluster.Name, Other: cluster.Phase}).
			Also(diagnose.LastWord(request, request.LastWord)).Run(p.Commands...).After(p.Patience)
	}
	return p
}
