package store

import (
	"iter"
	"maps"
	"slices"

	"github.com/hashicorp/go-memdb"
	"k8s.io/apimachinery/pkg/types"
)

// Snapshot is a consistent view of a Store. Queries yield in key order, and a getter returns nil for what is absent.
type Snapshot struct {
	db   *memdb.MemDB
	txn  *memdb.Txn
	pods *podTrees
	read map[Topic]struct{}
	// found remembers what Get has returned to a reader that notes, which asks for the same few facts many times.
	found map[Key]found
}

type found struct {
	fact Fact
	// notedBy is the last view that noted it.
	notedBy *Snapshot
}

// Snapshot returns the present view. It is cheap, but keeps the facts of its time in memory.
func (s *Store) Snapshot() *Snapshot {
	db := s.db.Snapshot()
	return &Snapshot{db: db, txn: db.Txn(false), pods: s.pods}
}

// With returns the view after some changes, which nothing else sees. Any goroutine may call it, and owns the result.
func (s *Snapshot) With(changes ...Change) *Snapshot {
	fork := &Store{db: s.db.Snapshot(), pods: s.pods}
	fork.Apply(changes)
	return fork.Snapshot()
}

// Noting returns the same view, which adds each topic that is read through it to read.
func (s *Snapshot) Noting(read map[Topic]struct{}) *Snapshot {
	noting := &Snapshot{db: s.db, txn: s.txn, pods: s.pods, read: read, found: s.found}
	if noting.found == nil && read != nil {
		noting.found = map[Key]found{}
	}
	return noting
}

func (s *Snapshot) note(t Topic) {
	if s.read != nil {
		s.read[t] = struct{}{}
	}
}

// AwaitRoom notes that the reader wants to hear when any pod leaves a node. Load, PodsHolding and Attachments note
// nothing by themselves: a proof reads them for every node, but only a reader that is short of room depends on them.
func (s *Snapshot) AwaitRoom() { s.note(Topic{index: room}) }

// Get returns the fact under a key.
func (s *Snapshot) Get(key Key) Fact {
	known, isKnown := s.found[key]
	switch {
	case isKnown && (s.read == nil || known.notedBy == s):
		return known.fact
	case !isKnown && !key.Kind.kept():
		return nil
	case !isKnown:
		known.fact = get(s.txn, s.pods, key)
	}
	if s.found != nil {
		s.note(topicOf(key))
		s.found[key] = found{known.fact, s}
	}
	return known.fact
}

// Get returns the fact of type F with a name.
func Get[F Fact](s *Snapshot, namespace, name string) F {
	var none F
	f, _ := s.Get(Key{Kind: none.Kind(), Namespace: namespace, Name: name}).(F)
	return f
}

// All yields every fact of type F.
func All[F Fact](s *Snapshot) iter.Seq[F] {
	var none F
	s.note(Topic{kind: none.Kind(), index: wholeTable})
	return everyFact[F](s, none.Kind())
}

// Facts yields every fact, kind by kind.
func (s *Snapshot) Facts() iter.Seq[Fact] {
	return func(yield func(Fact) bool) {
		for _, kind := range slices.Sorted(maps.Keys(specsByKind)) {
			for f := range everyFact[Fact](s, kind) {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// OwnedBy returns the pods, Jobs or Restores of an owner.
func OwnedBy[F interface {
	*Pod | *Job | *Restore
	Fact
}](s *Snapshot, owner types.UID) []F {
	var owned []F
	if pods, arePods := any(&owned).(*[]*Pod); arePods {
		s.note(indexTopic(KindPod, byOwner, string(owner)))
		*pods = slices.Collect(s.pods.ownedBy(owner))
		return owned
	}
	return slices.Collect(indexed[F](s, byOwner, string(owner)))
}

// OfCluster returns the facts of type F that belong to a KubeBlocks cluster.
func OfCluster[F interface {
	*Pod | *Restore | *Component | *Workload | *Request | *Claim | *Job
	Fact
}](s *Snapshot, namespace, cluster string) []F {
	return slices.Collect(indexed[F](s, byCluster, path(namespace, cluster)))
}

// BackupsOf returns the Backups that were taken of a cluster, which may have gone.
func BackupsOf(s *Snapshot, namespace, cluster string) []*Backup {
	return slices.Collect(indexed[*Backup](s, byCluster, path(namespace, cluster)))
}

// EventsOf returns the Events about any incarnation of an object, in the order of their names.
func (s *Snapshot) EventsOf(key Key) []*Event {
	return slices.Collect(indexed[*Event](s, byObject, key.String()))
}

// OfClass yields the volumes or capacities of a StorageClass.
func OfClass[F interface {
	*Volume | *Capacity
	Fact
}](s *Snapshot, class string) iter.Seq[F] {
	return indexed[F](s, byClass, class)
}

// AddonJobs returns the Jobs that install or uninstall an addon.
func (s *Snapshot) AddonJobs(addon string) []*Job {
	return slices.Collect(indexed[*Job](s, byAddon, addon))
}

// PodsIn yields the pods of a namespace. The reader depends only on those that are bound or nominated.
func (s *Snapshot) PodsIn(namespace string) iter.Seq[*Pod] {
	s.note(indexTopic(KindPod, inNamespace, namespace))
	return s.pods.in(namespace)
}

// PodsMounting yields the pods, bound or not, that mount a claim.
func (s *Snapshot) PodsMounting(namespace, claim string) iter.Seq[*Pod] {
	s.note(indexTopic(KindPod, byClaim, path(namespace, claim)))
	return s.pods.mounting(namespace, claim)
}

// BudgetsOfOthers returns the budgets of a namespace that berth did not make.
func (s *Snapshot) BudgetsOfOthers(namespace string) iter.Seq[*Budget] {
	return indexed[*Budget](s, byObject, namespace)
}

// Controllers yields KubeBlocks's own controller pods.
func (s *Snapshot) Controllers() iter.Seq[*Pod] { return indexed[*Pod](s, byTrait, traitController) }

// NominatedPods yields the unbound pods for which the scheduler is clearing a node.
func (s *Snapshot) NominatedPods() iter.Seq[*Pod] { return indexed[*Pod](s, byTrait, traitNominated) }

// FarRepellers yields the occupying pods with a required anti-affinity term that names or selects namespaces.
// Any other pod repels only within its own namespace.
func (s *Snapshot) FarRepellers() iter.Seq[*Pod] { return indexed[*Pod](s, byTrait, traitFarRepel) }

// Load returns what the pods that occupy a node add up to.
func (s *Snapshot) Load(node string) Load { return s.pods.load(node) }

// Loads yields the load of each node that has one. Like Load it notes nothing, and it is quicker for all nodes.
func (s *Snapshot) Loads() iter.Seq[*Load] { return s.pods.eachLoad }

// PodsHolding yields the pods that occupy a node and have a host port or a claim.
func (s *Snapshot) PodsHolding(node string) iter.Seq[*Pod] { return s.pods.holdingOn(node) }

// Attachments yields a node's volume attachments.
func (s *Snapshot) Attachments(node string) iter.Seq[*Attachment] {
	return rows[*Attachment](s, KindAttachment, secondary, path(byNode, node))
}

// everyFact yields the facts of a kind, in key order.
func everyFact[F Fact](s *Snapshot, kind Kind) iter.Seq[F] {
	if kind != KindPod {
		return rows[F](s, kind, byID+"_prefix", "")
	}
	return func(yield func(F) bool) {
		s.pods.byKey.Scan(func(pod *Pod) bool { return yield(Fact(pod).(F)) })
	}
}

func indexed[F Fact](s *Snapshot, index, value string) iter.Seq[F] {
	var none F
	s.note(indexTopic(none.Kind(), index, value))
	return rows[F](s, none.Kind(), secondary, path(index, value))
}

func rows[F any](s *Snapshot, kind Kind, index, value string) iter.Seq[F] {
	return func(yield func(F) bool) {
		found, err := s.txn.Get(string(kind), index, value)
		must(err)
		for row := found.Next(); row != nil; row = found.Next() {
			if !yield(row.(F)) {
				return
			}
		}
	}
}
