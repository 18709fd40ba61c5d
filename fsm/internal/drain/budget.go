package drain

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/berth/berth/fsm/internal/copies"
	"github.com/berth/berth/fsm/internal/kubeblocks"
	"github.com/berth/berth/fsm/internal/relocate"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// maxFailures in a row show that a write is not going to succeed by itself.
const maxFailures = 3

// theirBudget finds one that berth's own must not overlap: a pod under two budgets can never be evicted.
func theirBudget(v *view.View, group copies.Group) *store.Budget {
	for budget := range v.Snap.BudgetsOfOthers(group.Component.Namespace) {
		selector, err := metav1.LabelSelectorAsSelector(budget.Selector)
		if err == nil && slices.ContainsFunc(group.Pods, func(pod *store.Pod) bool { return selector.Matches(labels.Set(pod.Labels.Map())) }) {
			return budget
		}
	}
	return nil
}

// heldPods names each pod that exists or is about to, but for one that may go.
func (o observation) heldPods(release string) []string {
	if o.cluster == nil || o.theirs != nil || o.isStopped() {
		return nil
	}
	names := kubeblocks.InstanceNames(o.group.Component)
	for _, pod := range o.group.Pods {
		names = append(names, pod.Name)
	}
	if m := o.cluster.Move; m != nil && m.Component == o.group.Component.Name && m.SpareNode != "" {
		names = append(names, m.Spare)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == release || slices.Contains(o.letGo, name) })
}

// wantedBudget selects pods by name and needs every one of them, so it allows no eviction whichever is the primary.
// A pod that it does not name, such as a spare that is Ready and empty, can never count toward it.
func (o observation) wantedBudget(v *view.View, pods []string) *store.Budget {
	component := o.group.Component
	owner := &store.Owner{Kind: store.KindComponent, Name: component.Name, UID: component.UID}
	if v.Settings.Mover == "" && o.budget != nil {
		owner = o.budget.Hold.Owner
	}
	return &store.Budget{
		Meta: store.Meta{Namespace: v.ID.Namespace, Name: v.ID.Name},
		Selector: &metav1.LabelSelector{
			MatchLabels:      map[string]string{store.LabelWorkload: component.Name},
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: store.LabelPodName, Operator: metav1.LabelSelectorOpIn, Values: pods}},
		},
		Hold: &store.EvictionHold{
			Mode: o.mode, Pods: pods, Owner: cmp.Or(v.Settings.BudgetOwner, owner),
			MinAvailable: int32(len(pods)), //nolint:gosec // A component has no more replicas than fit an int32.
		},
	}
}

// budgetWrite returns the write, if any is needed, after which the budget holds every pod but the one to release.
func (o observation) budgetWrite(v *view.View, release string) *model.Write {
	pods := o.heldPods(release)
	switch {
	case len(pods) == 0 && o.budget == nil:
		return nil
	case len(pods) == 0:
		return model.NewWrite(model.RemoveBudget, o.budget).AsStep()
	}
	wanted := o.wantedBudget(v, pods)
	var w *model.Write
	switch {
	case o.budget == nil:
		w = model.NewWrite(model.HoldPods, o.group.Component)
	case reflect.DeepEqual(o.budget.Hold, wanted.Hold) && reflect.DeepEqual(o.budget.Selector, wanted.Selector):
		return nil
	case slices.Contains(o.budget.Hold.Pods, release):
		w = model.NewWrite(model.ReleasePod, o.budget)
	default:
		w = model.NewWrite(model.HoldPods, o.budget)
	}
	w.Budget, w.Pod = wanted, release
	return w.InSlot(strings.Join(pods, ",")).AsStep()
}

// renewedPod names the pod of a move that has just given up its volumes. Drainers evict by name, and one that has not
// seen the old pod go would otherwise wait for the new one for ever. That is still empty, so its eviction costs nothing.
// Any later, it takes the move's word.
func (o observation) renewedPod(v *view.View) string {
	if o.cluster == nil || o.cluster.Move == nil || o.cluster.Move.For != store.ForDrain {
		return ""
	}
	m := o.cluster.Move
	pod := store.Get[*store.Pod](v.Snap, o.cluster.Namespace, m.Pod)
	if kept, _ := relocate.ClaimsSince(v, m.Claims); kept == len(m.Claims) {
		return ""
	}
	late := m.EvictableAt != 0 && !v.Elapsed(m.EvictableAt, relocate.LateRelease)
	leaves := slices.ContainsFunc(o.leaving, func(d departure) bool { return d.pod == pod })
	if pod != nil && pod.UID != m.PodUID && (!late && v.Elapsed(pod.Created, relocate.DrainerRetry) || leaves) {
		return ""
	}
	return m.Pod
}

// keepBudget handles Waiting, in which no replica is on a leaving node.
func keepBudget(v *view.View, o observation) model.Plan {
	return o.holding(v, o.unguardedDisk(v), o.renewedPod(v))
}

// holding puts the write of the budget, if one is needed, before whatever a plan would do.
func (o observation) holding(v *view.View, p model.Plan, release string) model.Plan {
	w := o.budgetWrite(v, release)
	if w != nil && v.History.Failures >= maxFailures {
		p = model.Blocking(model.DrainUnguarded, wording.BudgetUnwritable{Budget: v.ID.Name}).
			Explain(model.NeedsPerson, wording.DrainNothingYet{Failure: model.Verbatim(v.History.Failure)})
	}
	p.Next = cmp.Or(w, p.Next)
	p.Concerns = append(p.Concerns, o.nodes()...)
	return p
}
