package actions

import (
	"context"
	"net/http"

	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// writeBudget replaces the budget that was just read or, if the object is its Component, creates it.
func (s *apiServer) writeBudget(ctx context.Context, wanted *store.Budget, object protocol.LiveObject) error {
	owner, version := wanted.Hold.Owner, rbacv1.SchemeGroupVersion
	if resource, isKept := s.live.Resource(owner.Kind); isKept {
		version = resource.GroupVersion()
	}
	budget := &policyv1.PodDisruptionBudget{
		TypeMeta: metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: string(store.KindBudget)},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: wanted.Namespace, Name: wanted.Name,
			Labels:          map[string]string{store.LabelMadeFor: string(store.ForDrain)},
			Annotations:     map[string]string{store.AnnotationOnDrain: string(wanted.Hold.Mode)},
			OwnerReferences: []metav1.OwnerReference{{APIVersion: version.String(), Kind: string(owner.Kind), Name: owner.Name, UID: owner.UID}},
		},
		Spec: policyv1.PodDisruptionBudgetSpec{Selector: wanted.Selector, MinAvailable: new(intstr.FromInt32(wanted.Hold.MinAvailable))},
	}
	if object.Fact.Kind() != store.KindBudget {
		budgets := store.Key{Kind: store.KindBudget, Namespace: wanted.Namespace}
		return s.request(ctx, http.MethodPost, budgets, "", runtime.ContentTypeJSON, budget)
	}
	budget.UID, budget.ResourceVersion = uidOf(object), object.Version
	return s.send(ctx, http.MethodPut, object, "", budget)
}
