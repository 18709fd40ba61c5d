package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Scope is the operations that a user asked about.
type Scope struct {
	// Namespace is "" for all. An operation on a cluster-scoped object is in every namespace's scope.
	Namespace string
	// Kind and Name are empty unless one object was named.
	Kind store.Kind
	Name string
}

// ParseScope reads no argument, KIND/NAME, or KIND and NAME.
func ParseScope(args ...string) (Scope, error) {
	if len(args) == 0 {
		return Scope{}, nil
	}
	text := strings.Join(args, "/")
	word, name, _ := strings.Cut(text, "/")
	if name == "" || strings.Contains(name, "/") {
		return Scope{}, fmt.Errorf("%q is not KIND/NAME, such as cluster/mydb; a namespace goes in -n", strings.Join(args, " "))
	}
	kind, known := KindNamed(word)
	if !known {
		return Scope{}, fmt.Errorf("berth follows no operations of the kind %q; use one of %s", word, strings.Join(NameableKinds(), ", "))
	}
	return Scope{Kind: kind, Name: name}, nil
}

func (s Scope) named() bool { return s.Name != "" }

func (s Scope) covers(namespace string) bool {
	return s.Namespace == "" || s.Kind == store.KindNode || namespace == "" || namespace == s.Namespace
}

func (s Scope) names(key store.Key) bool {
	return key.Kind == s.Kind && key.Name == s.Name && s.covers(key.Namespace)
}

// Selects reports whether an operation is in the scope, going by its ID and subject.
func (s Scope) Selects(facts *store.Snapshot, id model.ID, subject store.Key) bool {
	if !s.named() {
		return s.covers(subject.Namespace) || id.Namespace == s.Namespace
	}
	related := []store.Key{subject, id.Key, podKey(id.Namespace, id.Part)}
	if s.Kind == store.KindCluster {
		related = append(related, store.Key{Kind: store.KindCluster, Namespace: id.Namespace, Name: clusterOf(facts.Get(id.Key))})
	}
	return slices.ContainsFunc(related, s.names)
}

// includes is Selects for an operation as it stands, which is also known by its pod and its chain.
func (s Scope) includes(facts *store.Snapshot, op *model.Operation) bool {
	if s.Selects(facts, op.ID, op.Subject.Key) || s.named() && s.names(podKey(op.ID.Namespace, op.Pod)) {
		return true
	}
	if s.names(store.Key{Kind: store.KindNode, Name: op.Node}) && s.named() {
		return true
	}
	if op.Diagnosis != nil && slices.ContainsFunc(op.Diagnosis.Chain, s.names) {
		return true
	}
	return s.isPartOfRestore(facts, op) || s.holdsRestoreRequest(facts, op)
}

// holdsRestoreRequest holds for each operation of the Cluster that a named request is restoring: it ends only when that runs.
func (s Scope) holdsRestoreRequest(facts *store.Snapshot, op *model.Operation) bool {
	if s.Kind != store.KindRequest || !s.covers(op.ID.Namespace) || op.ID.Kind == store.KindRequest {
		return false
	}
	request := store.Get[*store.Request](facts, op.ID.Namespace, s.Name)
	if request == nil || request.Backup == nil || request.Ended() {
		return false
	}
	return Scope{Namespace: request.Namespace, Kind: store.KindCluster, Name: request.Cluster}.Selects(facts, op.ID, op.Subject.Key)
}

// isPartOfRestore finds the named object among a restore's Restores, Jobs and pods, of which its chain has only one.
func (s Scope) isPartOfRestore(facts *store.Snapshot, op *model.Operation) bool {
	if op.Machine != model.Restore || !s.named() || !s.covers(op.ID.Namespace) {
		return false
	}
	var labels store.Labels
	switch f := facts.Get(store.Key{Kind: s.Kind, Namespace: op.ID.Namespace, Name: s.Name}).(type) {
	case *store.Pod:
		if !f.Stuck() && !f.Labels.Has(store.LabelRestore) {
			return false
		}
		labels = f.Labels
	case *store.Job:
		if !f.Labels.Has(store.LabelRestore) {
			return false
		}
		labels = f.Labels
	case *store.Restore:
		labels = f.Labels
	case *store.Request:
		return f.Backup != nil && f.Cluster == op.ID.Name
	}
	return labels.Get(store.LabelCluster) == op.ID.Name
}

func podKey(namespace, name string) store.Key {
	return store.Key{Kind: store.KindPod, Namespace: namespace, Name: name}
}

func clusterOf(f store.Fact) string {
	switch f := f.(type) {
	case *store.Request:
		return f.Cluster
	case *store.Pod:
		return f.Cluster()
	case *store.Workload:
		return f.Labels.Get(store.LabelCluster)
	case *store.Component:
		return f.Labels.Get(store.LabelCluster)
	case *store.Backup:
		return f.Source.Name
	case *store.Job:
		return f.Labels.Get(store.LabelCluster)
	}
	return ""
}

// find returns the objects that have the scope's kind and name: those within its namespace, and the namespaces of others.
func (s Scope) find(facts *store.Snapshot) (within []store.Fact, elsewhere []string) {
	for f := range facts.Facts() {
		switch key := store.KeyOf(f); {
		case s.names(key):
			within = append(within, f)
		case key.Kind == s.Kind && key.Name == s.Name:
			elsewhere = append(elsewhere, key.Namespace)
		}
	}
	return within, elsewhere
}
