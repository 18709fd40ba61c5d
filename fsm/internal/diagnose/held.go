package diagnose

import (
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// HoldOnCluster looks for what keeps KubeBlocks from acting on a Cluster as a whole.
func HoldOnCluster(v *view.View, cluster *store.Cluster) Stall {
	if !cluster.Deleting && !cluster.Unobserved && cluster.Phase != "" && cluster.LastWord.Reason != preCheckFailed {
		return Stall{}
	}
	since := max(lastAsked(v, cluster), cluster.DeletedAt)
	switch {
	case cluster.OldAPI:
		// The controllers of 0.9 may still be running, and at work on it.
		since = max(since, kubeblocks.LastChange(store.OfCluster[*store.Pod](v.Snap, cluster.Namespace, cluster.Name)))
		return after(v, since, model.StallAfter, func(*view.View) model.Plan { return explainOldAPI(cluster, cluster.Name) })
	case cluster.Deleting:
		return holdOnDeletion(v, cluster)
	case cluster.LastWord.Reason != preCheckFailed && cluster.Phase != "":
		return Stall{}
	}
	if found := kubeblocks.ObjectionsTo(v.Snap, cluster); len(found) > 0 {
		return after(v, since, FailingFor, func(*view.View) model.Plan { return Objected(found[0], cluster, cluster.LastWord) })
	}
	if cluster.LastWord.Reason == preCheckFailed && cluster.LastWord.Message != "" {
		return after(v, since, FailingFor, func(v *view.View) model.Plan { return explainRefusal(v, cluster, cluster.LastWord) })
	}
	return Stall{}
}

// preCheckFailed is the reason of the condition in which KubeBlocks refuses the spec of a Cluster or a Component.
const preCheckFailed = "PreCheckFailed"

// HoldOnComponent looks for what keeps KubeBlocks from finishing with a Component: its definition, or a lifecycle action.
func HoldOnComponent(v *view.View, cluster *store.Cluster, component *store.Component) Stall {
	atRest := component.Phase == kubeblocks.Running || component.Phase == "Stopped"
	if atRest && !kubeblocks.Unapplied(v.Snap, component) || cluster.Deleting {
		return Stall{}
	}
	h := heldOf(v, cluster, component)
	if component.Deleting {
		return h.deletion(v)
	}
	for _, look := range []func(*view.View) Stall{h.objection, h.leave, h.load, h.join, h.postProvision, h.roleProbe,
		h.accounts, h.availableProbe, h.reportedError} {
		if found := look(v); found.Found() {
			return found
		}
	}
	return Stall{}
}

// held is a Component that is not as its spec asks.
type held struct {
	cluster   *store.Cluster
	component *store.Component
	// workload is nil until KubeBlocks has made it.
	workload *store.Workload
	pods     []*store.Pod
	// asked is when the latest change was asked for, and stirred the later of that and the last sign of progress.
	asked, stirred store.Seconds
}

func heldOf(v *view.View, cluster *store.Cluster, component *store.Component) held {
	h := held{cluster: cluster, component: component, pods: kubeblocks.PodsOf(v.Snap, component)}
	h.workload = store.Get[*store.Workload](v.Snap, component.Namespace, component.Name)
	h.asked = max(lastAsked(v, cluster), component.Created, component.EditedAt, component.LastWord.At)
	h.stirred = max(h.asked, component.Unavailable, kubeblocks.LastChange(h.pods))
	if h.workload != nil {
		h.stirred = max(h.stirred, h.workload.LastWord.At)
	}
	return h
}

// lastAsked is the latest moment at which a Cluster is known to have been given something to do.
func lastAsked(v *view.View, cluster *store.Cluster) store.Seconds {
	last := max(cluster.Created, cluster.EditedAt, cluster.LastWord.At)
	for _, request := range store.OfCluster[*store.Request](v.Snap, cluster.Namespace, cluster.Name) {
		if request.Type != "Backup" && request.Phase != "Pending" && request.Phase != kubeblocks.Failed {
			last = max(last, request.Created, request.Started)
		}
	}
	return last
}

func (h held) objection(v *view.View) Stall {
	c := h.component
	if !c.Unobserved && c.Phase != "" && c.LastWord.Reason != preCheckFailed {
		return Stall{}
	}
	if c.OldAPI {
		return after(v, h.stirred, model.StallAfter, func(*view.View) model.Plan { return explainOldAPI(c, h.cluster.Name) })
	}
	if found := kubeblocks.ObjectionToComponent(v.Snap, c); found != nil {
		return after(v, h.asked, FailingFor, func(*view.View) model.Plan { return Objected(found, c, c.LastWord) })
	}
	if c.LastWord.Reason == preCheckFailed && c.LastWord.Message != "" {
		return after(v, h.asked, FailingFor, func(v *view.View) model.Plan { return explainRefusal(v, c, c.LastWord) })
	}
	return Stall{}
}

// Objected explains an object that KubeBlocks does not act on, for a reason that berth has worked out.
func Objected(o *kubeblocks.Objection, about store.Fact, word store.LastWord) model.Plan {
	p := model.Blocking(o.Reason, wording.NotActedOn{About: about, Why: o.Cause}).Explain(model.NeedsPerson, o.Advice)
	if word.Message != "" && word.Reason != kubeblocks.Unavailable {
		p = p.Also(LastWord(about, word))
	}
	if o.Next == nil {
		return p.Run(kubectl.Describe(about))
	}
	return p.Run(o.Next)
}

func explainRefusal(v *view.View, about store.Fact, word store.LastWord) model.Plan {
	return model.Blocking(model.SpecRefused, wording.SpecRefused{About: about, Message: word.Message}).
		Explain(model.NeedsPerson, Reported(v, about)).Also(wording.CorrectCluster).Run(kubectl.Describe(about))
}

func explainOldAPI(about store.Fact, cluster string) model.Plan {
	return model.Blocking(model.OldAPIVersion, wording.OldAPIIgnored{About: about}).
		Explain(model.NeedsPerson, wording.ConvertCluster{Cluster: cluster}).Run(kubectl.Describe(about))
}
