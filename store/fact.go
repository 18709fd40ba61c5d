// Package store holds what berth knows of a cluster: small typed facts in go-memdb tables, and the pods in B-trees.
//
// A fact is immutable once it has been handed to a Store. Facts are also the event log's records, so their JSON
// names are a stored format. They carry no resourceVersion: a change to nothing berth keeps is no change.
package store

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Fact is what berth keeps of one object.
type Fact interface {
	Kind() Kind
	Metadata() *Meta
}

// Meta is the part that all facts share.
type Meta struct {
	Namespace string    `json:"namespace,omitempty"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid,omitempty"`
	Created   Seconds   `json:"created,omitempty"`
	Deleting  bool      `json:"deleting,omitempty"`
	// Ignored is set by AnnotationIgnore.
	Ignored bool `json:"ignored,omitempty"`
}

// Metadata implements Fact.
func (m *Meta) Metadata() *Meta { return m }

// Seconds is a Unix time, at the precision that the API server stores.
type Seconds int64

// Time converts s, in UTC.
func (s Seconds) Time() time.Time { return time.Unix(int64(s), 0).UTC() }

// Key names an object, whichever incarnation of it exists.
type Key struct {
	Kind      Kind   `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// KeyOf returns the key that f is stored under.
func KeyOf(f Fact) Key {
	m := f.Metadata()
	return Key{Kind: f.Kind(), Namespace: m.Namespace, Name: m.Name}
}

func (k Key) String() string {
	if k.Namespace == "" {
		return string(k.Kind) + " " + k.Name
	}
	return string(k.Kind) + " " + k.Namespace + "/" + k.Name
}

// Ref names one incarnation of an object.
type Ref struct {
	Key
	UID types.UID `json:"uid,omitempty"`
}

// RefOf returns a reference to f.
func RefOf(f Fact) Ref { return Ref{Key: KeyOf(f), UID: f.Metadata().UID} }

// Owner is an object's controller, or else its first owner. Its kind may be one that berth does not keep.
type Owner struct {
	Kind Kind      `json:"kind"`
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// Is reports whether the owner is f. A nil owner is nobody.
func (o *Owner) Is(f Fact) bool { return o != nil && o.UID == f.Metadata().UID && o.Kind == f.Kind() }

// Change is the new state of one object.
type Change struct {
	Key Key
	// Fact is nil when the object is gone.
	Fact Fact
}

// Put returns the change that stores f.
func Put(f Fact) Change { return Change{Key: KeyOf(f), Fact: f} }
