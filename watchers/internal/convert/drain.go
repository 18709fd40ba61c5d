package convert

import (
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/store"
)

const annotationTermination = "karpenter.sh/nodeclaim-termination-timestamp"

var budgetFields = fields{"spec": only("selector", "minAvailable"), "status": only("disruptionsAllowed")}

func (*Converter) budget(budget *policyv1.PodDisruptionBudget) *store.Budget {
	fact := &store.Budget{Meta: metaOf(&budget.ObjectMeta), Selector: budget.Spec.Selector}
	if budget.Labels[store.LabelMadeFor] != string(store.ForDrain) {
		fact.Allowed = budget.Status.DisruptionsAllowed
		return detached(fact, new(store.Budget))
	}
	fact.Hold = &store.EvictionHold{Mode: store.DrainMode(budget.Annotations[store.AnnotationOnDrain]), Owner: ownerOf(&budget.ObjectMeta)}
	if least := budget.Spec.MinAvailable; least != nil {
		fact.Hold.MinAvailable = least.IntVal
	}
	if selector := budget.Spec.Selector; selector != nil && len(selector.MatchExpressions) == 1 {
		if names := selector.MatchExpressions[0]; names.Key == store.LabelPodName && names.Operator == metav1.LabelSelectorOpIn {
			fact.Hold.Pods = slices.Sorted(slices.Values(names.Values))
		}
	}
	return detached(fact, new(store.Budget))
}

type nodeClaimObject struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []struct {
			Type   string                 `json:"type"`
			Status metav1.ConditionStatus `json:"status"`
		} `json:"conditions"`
	} `json:"status"`
}

func (o *nodeClaimObject) fact() (store.Fact, error) {
	claim := &store.NodeClaim{Meta: metaOf(&o.ObjectMeta)}
	for _, condition := range o.Status.Conditions {
		claim.Drifted = claim.Drifted || condition.Type == "Drifted" && condition.Status == metav1.ConditionTrue
	}
	if deadline, err := time.Parse(time.RFC3339, o.Annotations[annotationTermination]); err == nil {
		claim.Deadline = store.Seconds(deadline.Unix())
	}
	return claim, nil
}
