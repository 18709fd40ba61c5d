package assess

import (
	"slices"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Query is the operations that somebody has asked about.
type Query struct {
	// Namespace is "" for all. An operation on a cluster-scoped object is in that of every namespace.
	Namespace string
	// Kind and Name are empty unless one object was named.
	Kind store.Kind
	Name string
}

func (q Query) named() bool { return q.Name != "" }

func (q Query) covers(namespace string) bool {
	return q.Namespace == "" || q.Kind == store.KindNode || namespace == "" || namespace == q.Namespace
}

func (q Query) names(key store.Key) bool {
	return key.Kind == q.Kind && key.Name == q.Name && q.covers(key.Namespace)
}

// Selects reports whether an operation is in the query, going by its ID and subject.
func (q Query) Selects(facts *store.Snapshot, id model.ID, subject store.Key) bool {
	if !q.named() {
		return q.covers(subject.Namespace) || id.Namespace == q.Namespace
	}
	related := []store.Key{subject, id.Key, podKey(id.Namespace, id.Part)}
	if q.Kind == store.KindCluster {
		related = append(related, store.Key{Kind: store.KindCluster, Namespace: id.Namespace, Name: clusterOf(facts.Get(id.Key))})
	}
	return slices.ContainsFunc(related, q.names)
}

// Includes is Selects for an operation as it stands, which is also known by its pod and its chain.
func (q Query) Includes(facts *store.Snapshot, op *model.Operation) bool {
	if q.Selects(facts, op.ID, op.Subject.Key) || q.named() && q.names(podKey(op.ID.Namespace, op.Pod)) {
		return true
	}
	if q.names(store.Key{Kind: store.KindNode, Name: op.Node}) && q.named() {
		return true
	}
	if op.Diagnosis != nil && slices.ContainsFunc(op.Diagnosis.Chain, q.names) {
		return true
	}
	return q.isPartOfRestore(facts, op) || q.holdsRestoreRequest(facts, op)
}

// holdsRestoreRequest holds for each operation of the Cluster that a named request is restoring: it ends only when that runs.
func (q Query) holdsRestoreRequest(facts *store.Snapshot, op *model.Operation) bool {
	if q.Kind != store.KindRequest || !q.covers(op.ID.Namespace) || op.ID.Kind == store.KindRequest {
		return false
	}
	request := store.Get[*store.Request](facts, op.ID.Namespace, q.Name)
	if request == nil || request.Backup == nil || request.Ended() {
		return false
	}
	return Query{Namespace: request.Namespace, Kind: store.KindCluster, Name: request.Cluster}.Selects(facts, op.ID, op.Subject.Key)
}

// isPartOfRestore finds the named object among a restore's Restores, Jobs and pods, of which its chain has only one.
func (q Query) isPartOfRestore(facts *store.Snapshot, op *model.Operation) bool {
	if op.Machine != model.Restore || !q.named() || !q.covers(op.ID.Namespace) {
		return false
	}
	var labels store.Labels
	switch f := facts.Get(store.Key{Kind: q.Kind, Namespace: op.ID.Namespace, Name: q.Name}).(type) {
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

// find returns the objects that have the query's kind and name: those within its namespace, and the namespaces of others.
func (q Query) find(facts *store.Snapshot) (within []store.Fact, elsewhere []string) {
	for f := range facts.Facts() {
		switch key := store.KeyOf(f); {
		case q.names(key):
			within = append(within, f)
		case key.Kind == q.Kind && key.Name == q.Name:
			elsewhere = append(elsewhere, key.Namespace)
		}
	}
	return within, elsewhere
}
