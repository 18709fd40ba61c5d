package live

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/berth/berth/store"
)

const kindDefinition store.Kind = "CustomResourceDefinition"

// definitionObject is a CustomResourceDefinition without its schemas, which run to megabytes: the decoder skips them.
type definitionObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Versions []struct {
			Name   string `json:"name"`
			Served bool   `json:"served"`
		} `json:"versions"`
	} `json:"spec"`
	Status struct {
		Conditions []definitionCondition `json:"conditions"`
	} `json:"status"`
}

type definitionCondition struct {
	Type   string `json:"type"`
	Status string `json:"status"`
}

type definitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata"`
	Items           []definitionObject `json:"items"`
}

func (d *definitionObject) DeepCopyObject() runtime.Object { return d.deepCopy() }

func (d *definitionObject) deepCopy() *definitionObject {
	copied := &definitionObject{TypeMeta: d.TypeMeta, ObjectMeta: *d.DeepCopy()}
	copied.Spec.Versions, copied.Status.Conditions = slices.Clone(d.Spec.Versions), slices.Clone(d.Status.Conditions)
	return copied
}

func (l *definitionList) DeepCopyObject() runtime.Object {
	copied := &definitionList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		copied.Items = append(copied.Items, *l.Items[i].deepCopy())
	}
	return copied
}

func addDefinitions(s *runtime.Scheme) {
	version := definitionResource.GroupVersion()
	s.AddKnownTypeWithName(version.WithKind(string(kindDefinition)), new(definitionObject))
	s.AddKnownTypeWithName(version.WithKind(string(kindDefinition)+"List"), new(definitionList))
	metav1.AddToGroupVersion(s, version)
}

// definition is the fact of a CustomResourceDefinition. It never leaves this package.
type definition struct {
	store.Meta
	served []string
}

func (*definition) Kind() store.Kind { return kindDefinition }

func (d *definitionObject) fact() *definition {
	fact := &definition{Meta: store.Meta{Name: d.Name, UID: d.UID}}
	if !slices.Contains(d.Status.Conditions, definitionCondition{Type: "Established", Status: "True"}) {
		return fact
	}
	for _, version := range d.Spec.Versions {
		if version.Served {
			fact.served = append(fact.served, version.Name)
		}
	}
	return fact
}
