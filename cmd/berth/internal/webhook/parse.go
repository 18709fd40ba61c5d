package webhook

import (
	"cmp"
	"encoding/json"
	"errors"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

var errNoStoredCluster = errors.New("the update has no old Cluster")

// object is a manifest whose spec and status are left for the converter to decode.
type object struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        *metadata       `json:"metadata"`
	Spec            json.RawMessage `json:"spec"`
	Status          json.RawMessage `json:"status"`
}

type metadata struct {
	Name         string            `json:"name"`
	GenerateName string            `json:"generateName"`
	UID          string            `json:"uid"`
	Created      json.RawMessage   `json:"creationTimestamp"`
	Deleted      json.RawMessage   `json:"deletionTimestamp"`
	Labels       json.RawMessage   `json:"labels"`
	Annotations  map[string]string `json:"annotations"`
	Owners       json.RawMessage   `json:"ownerReferences"`
}

// subject is an object under review: its facts, and what a patch must know of its shape.
type subject struct {
	review model.Review
	object object
	// template is a Job's.
	template object
	// storedMove is the text of the stored Cluster's record of a move.
	storedMove string
}

// parse returns nil for a request that berth has no interest in.
func parse(converter *watchers.Converter, request *admissionv1.AdmissionRequest) (*subject, error) {
	updatesCluster := request.Operation == admissionv1.Update && request.Kind.Kind == string(store.KindCluster)
	if request.SubResource != "" || request.Operation != admissionv1.Create && !updatesCluster {
		return nil, nil
	}
	s := &subject{}
	if err := json.Unmarshal(request.Object.Raw, &s.object); err != nil {
		return nil, err
	}
	fact, err := s.object.convert(converter, request.Namespace)
	switch fact := fact.(type) {
	case *store.Pod:
		s.review.Pod = fact
	case *store.Request:
		s.review.Request = fact
	case *store.Job:
		s.review.Job = fact
		err = s.addTemplate(converter)
	case *store.Cluster:
		if s.object.Metadata.Name == "" {
			return nil, nil // its selectors cannot name it yet
		}
		if s.review.Cluster = fact; updatesCluster {
			err = s.addStored(converter, request)
		}
	default:
		return nil, err
	}
	return s, err
}

func (o object) convert(converter *watchers.Converter, namespace string) (store.Fact, error) {
	m := cmp.Or(o.Metadata, &metadata{})
	// The API server makes a name of generateName only after admission.
	name := m.Name
	if name == "" && m.GenerateName != "" {
		name = m.GenerateName + "new"
	}
	return converter.Convert(&unstructured.Unstructured{Object: map[string]any{
		"apiVersion": o.APIVersion, "kind": o.Kind, "spec": o.Spec, "status": o.Status,
		"metadata": map[string]any{
			"namespace": namespace, "name": name, "uid": m.UID, "creationTimestamp": m.Created, "deletionTimestamp": m.Deleted,
			"labels": m.Labels, "annotations": m.Annotations, "ownerReferences": m.Owners,
		},
	}})
}

func (s *subject) addTemplate(converter *watchers.Converter) error {
	var spec struct {
		Template object `json:"template"`
	}
	if err := json.Unmarshal(s.object.Spec, &spec); err != nil {
		return err
	}
	s.template = spec.Template
	job, named := s.review.Job, *cmp.Or(spec.Template.Metadata, &metadata{})
	owners, err := json.Marshal([]metav1.OwnerReference{{Kind: string(store.KindJob), Name: job.Name}})
	if err != nil {
		return err
	}
	named.Name, named.Owners = job.Name, owners
	pod := object{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: string(store.KindPod)}, Metadata: &named, Spec: spec.Template.Spec}
	fact, err := pod.convert(converter, job.Namespace)
	s.review.Pod, _ = fact.(*store.Pod)
	return err
}

func (s *subject) addStored(converter *watchers.Converter, request *admissionv1.AdmissionRequest) error {
	var stored object
	if err := json.Unmarshal(request.OldObject.Raw, &stored); err != nil {
		return err
	}
	fact, err := stored.convert(converter, request.Namespace)
	if s.review.Stored, _ = fact.(*store.Cluster); s.review.Stored == nil {
		return cmp.Or(err, errNoStoredCluster)
	}
	s.storedMove = stored.Metadata.Annotations[store.AnnotationMove]
	// A note that cannot be read counts as none.
	var noted model.Review
	if json.Unmarshal([]byte(stored.Metadata.Annotations[annotationRenamed]), &noted.Renamed) == nil {
		s.review.Renamed = noted.Renamed
	}
	return nil
}
