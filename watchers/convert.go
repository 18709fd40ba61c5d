package watchers

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "k8s.io/apimachinery/pkg/util/json"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/store"
)

// scheme holds the types that berth decodes into.
var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(corev1.AddToScheme(s), batchv1.AddToScheme(s), storagev1.AddToScheme(s)))
	addDefinitions(s)
	return s
}()

// Converter turns objects into facts. It is safe for concurrent use.
type Converter struct {
	controllers  labels.Selector
	names, texts interner[string]
	specs        interner[*store.PodSpec]
}

// NewConverter returns a Converter that marks the pods which match a selector as KubeBlocks's controllers.
// A nil or empty selector marks none.
func NewConverter(controllers labels.Selector) *Converter {
	if controllers == nil || controllers.Empty() {
		controllers = labels.Nothing()
	}
	return &Converter{controllers: controllers}
}

// Convert returns what berth keeps of a typed built-in object or an unstructured one, and nil for a kind that it does
// not keep. The fact shares nothing mutable with the object, and an error quotes none of the object's values.
func (c *Converter) Convert(obj runtime.Object) (store.Fact, error) {
	object, isUnstructured := obj.(*unstructured.Unstructured)
	if !isUnstructured {
		return c.fromTyped(obj), nil
	}
	kept, known := keptKindIn(object.GroupVersionKind().GroupKind())
	if !known {
		return nil, nil
	}
	fact, err := c.fromUnstructured(kept, object)
	if err != nil {
		key := store.Key{Kind: kept.Kind, Namespace: object.GetNamespace(), Name: object.GetName()}
		return nil, fmt.Errorf("%q is malformed: %w", key, err)
	}
	return fact, nil
}

func (c *Converter) fromTyped(obj runtime.Object) store.Fact {
	switch obj := obj.(type) {
	case *corev1.Pod:
		return c.pod(obj)
	case *corev1.Event:
		return c.event(obj)
	case *corev1.Node:
		return c.node(obj)
	case *corev1.Namespace:
		return &store.Namespace{Meta: metaOf(&obj.ObjectMeta), Labels: store.LabelsOf(obj.Labels)}
	case *batchv1.Job:
		return jobFact(obj)
	case *corev1.PersistentVolumeClaim:
		return claimFact(obj)
	case *corev1.PersistentVolume:
		return volumeFact(obj)
	case *storagev1.StorageClass:
		return storageClassFact(obj)
	case *storagev1.CSIDriver:
		return driverFact(obj)
	case *storagev1.CSINode:
		return csiNodeFact(obj)
	case *storagev1.CSIStorageCapacity:
		return capacityFact(obj)
	case *storagev1.VolumeAttachment:
		return attachmentFact(obj)
	}
	return nil
}

// customObject is the part of a KubeBlocks object that berth reads, in a shape that fits every version.
type customObject interface {
	fact() (store.Fact, error)
}

var customObjects = map[store.Kind]func() customObject{
	store.KindCluster:    func() customObject { return new(clusterObject) },
	store.KindComponent:  func() customObject { return new(componentObject) },
	store.KindWorkload:   func() customObject { return new(workloadObject) },
	store.KindRequest:    func() customObject { return new(requestObject) },
	store.KindBackup:     func() customObject { return new(backupObject) },
	store.KindBackupRepo: func() customObject { return new(repoObject) },
	store.KindRestore:    func() customObject { return new(restoreObject) },
	store.KindAddon:      func() customObject { return new(addonObject) },
}

func (c *Converter) fromUnstructured(kept keptKind, object *unstructured.Unstructured) (store.Fact, error) {
	if object.GetName() == "" {
		return nil, errors.New("it has no metadata.name")
	}
	text, err := json.Marshal(object.Object)
	if err != nil {
		return nil, errors.New("it has a key that is not a string, or a number that is not finite")
	}
	if kept.Custom {
		shape := customObjects[kept.Kind]()
		if err := decode(text, shape); err != nil {
			return nil, err
		}
		fact, err := shape.fact()
		if err != nil {
			return nil, err
		}
		return detached(fact, store.Blank(kept.Kind)), nil
	}
	typed, err := scheme.New(kept.candidates()[0].GroupVersion().WithKind(string(kept.Kind)))
	if err != nil {
		return nil, err
	}
	if err := decode(text, typed); err != nil {
		return nil, err
	}
	return c.fromTyped(typed), nil
}

// vastExponent matches the end of a quantity such as 1e999999999. A CRD admits it, and arithmetic on it never ends.
var vastExponent = regexp.MustCompile(`[eE][+-]?\d{4,}\s*[",}\]]`)

// decode words its own errors, because the decoder's can quote a value.
func decode(text []byte, into any) error {
	var err error
	if vastExponent.Match(text) {
		// A hash can end like that too. With a letter added, a string still decodes and a quantity does not.
		spoilt := vastExponent.ReplaceAllFunc(text, func(match []byte) []byte { return slices.Insert(slices.Clone(match), len(match)-1, 'x') })
		err = kjson.Unmarshal(spoilt, reflect.New(reflect.TypeOf(into).Elem()).Interface())
	}
	if err == nil {
		err = kjson.Unmarshal(text, into)
	}
	if err == nil {
		return nil
	}
	if wrong, isWrongType := errors.AsType[*json.UnmarshalTypeError](err); isWrongType {
		return fmt.Errorf("the field %s holds a value of the wrong type", wrong.Field)
	}
	return errors.New("it has a quantity or a time that cannot be read")
}

// detached copies a value into a blank one by way of JSON. The copy keeps no part of a decoded object alive, and its
// empty maps and slices are those that a replay of the event log would give.
func detached[T any](value, blank T) T {
	text, err := json.Marshal(value)
	utilruntime.Must(err) // facts hold only strings, numbers and booleans
	utilruntime.Must(json.Unmarshal(text, &blank))
	return blank
}

func metaOf(object *metav1.ObjectMeta) store.Meta {
	meta := store.Meta{Namespace: object.Namespace, Name: object.Name, UID: object.UID, Deleting: object.DeletionTimestamp != nil}
	meta.Created = secondsOf(object.CreationTimestamp)
	if value, set := object.Annotations[store.AnnotationIgnore]; set {
		meta.Ignored = value != "false"
	}
	return meta
}

func secondsOf(at metav1.Time) store.Seconds {
	if at.IsZero() {
		return 0
	}
	return store.Seconds(at.Unix())
}

func ownerOf(object *metav1.ObjectMeta) *store.Owner {
	if len(object.OwnerReferences) == 0 {
		return nil
	}
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil {
		owner = &object.OwnerReferences[0]
	}
	return &store.Owner{Kind: store.Kind(owner.Kind), Name: owner.Name, UID: owner.UID}
}

func ledgerOf(object *metav1.ObjectMeta) store.Ledger {
	return store.ParseLedger(object.Annotations[store.AnnotationLedger])
}
