package placement

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/berth/berth/store"
)

// World is a snapshot with hypothetical changes laid over it. It is a value: a method that changes it returns a
// copy, and the receiver stays as it was.
//
// Like its snapshot, it is for one goroutine. Ask many questions of one World and its copies rather than calling On
// for each: they share what has been read.
//
// A World notes on its snapshot what it reads, except for what fills a node. See store.Snapshot.AwaitRoom.
type World struct {
	snap *store.Snapshot
	// quiet is the same view, for reads that no verdict should be woken by.
	quiet *store.Snapshot
	// tables is shared by all the worlds that come from one call of On.
	tables *tables
	// settled lies between the snapshot and the changes below.
	settled *settled
	// edits is sorted by name, with one entry for each.
	edits   []podEdit
	claims  overlay[name, *store.Claim]
	volumes overlay[string, *store.Volume]
	planned []planned
}

type name struct{ namespace, name string }

func nameOf(m *store.Meta) name { return name{m.Namespace, m.Name} }

func (n name) compare(other name) int {
	return cmp.Or(cmp.Compare(n.namespace, other.namespace), cmp.Compare(n.name, other.name))
}

// podEdit stands in for the stored pod of its name. A nil pod is one that is gone.
type podEdit struct {
	name name
	pod  *store.Pod
}

// On returns the world as a snapshot has it.
func On(snap *store.Snapshot) World {
	return World{snap: snap, quiet: snap.Noting(nil), tables: newTables(), settled: unsettled}
}

// With returns the world with pods on the nodes that they name. Each replaces any pod of its namespace and name.
func (w World) With(pods ...*store.Pod) World {
	w.edits = slices.Clone(w.edits)
	for _, pod := range pods {
		w.edit(podEdit{nameOf(&pod.Meta), pod})
	}
	return w
}

// Without returns the world as if the pods of these namespaces and names were gone.
func (w World) Without(pods ...*store.Pod) World {
	w.edits = slices.Clone(w.edits)
	for _, pod := range pods {
		w.edit(podEdit{name: nameOf(&pod.Meta)})
	}
	return w
}

func (w *World) edit(e podEdit) {
	if at, found := w.findEdit(e.name); found {
		w.edits[at] = e
	} else {
		w.edits = slices.Insert(w.edits, at, e)
	}
}

func (w *World) findEdit(n name) (int, bool) {
	return slices.BinarySearchFunc(w.edits, n, func(e podEdit, n name) int { return e.name.compare(n) })
}

// replaced reports whether a stored pod is no part of this world.
func (w *World) replaced(stored *store.Pod) bool {
	_, edited := w.findEdit(nameOf(&stored.Meta))
	_, settled := w.settled.pods[nameOf(&stored.Meta)]
	return edited || settled
}

// added yields the hypothetical pods, but of the settled ones only those given.
func (w *World) added(settled []*store.Pod) iter.Seq[*store.Pod] {
	return func(yield func(*store.Pod) bool) {
		for _, pod := range w.unedited(nil, settled) {
			if !yield(pod) {
				return
			}
		}
		for _, e := range w.edits {
			if e.pod != nil && !yield(e.pod) {
				return
			}
		}
	}
}

// WithNode returns the world with a node added or replaced. The pods of a node that is replaced stay on it.
func (w World) WithNode(node *store.Node) World {
	w.tables = w.tables.withNode(node)
	return w
}

// WithClaim returns the world with a claim added or replaced.
func (w World) WithClaim(c *store.Claim) World {
	w.claims = w.claims.with(nameOf(&c.Meta), c)
	return w
}

// Claim returns a claim of this world, or nil.
func (w World) Claim(namespace, claim string) *store.Claim {
	return w.claimIn(w.snap, name{namespace, claim})
}

func (w *World) claimIn(view *store.Snapshot, n name) *store.Claim {
	if c := w.addedClaim(n); c != nil {
		return c
	}
	return store.Get[*store.Claim](view, n.namespace, n.name)
}

func (w *World) addedClaim(n name) *store.Claim { return cmp.Or(w.claims.get(n), w.settled.claims[n]) }

func (w *World) volumeIn(view *store.Snapshot, volume string) *store.Volume {
	if v := cmp.Or(w.volumes.get(volume), w.settled.volumes[volume]); v != nil {
		return v
	}
	return store.Get[*store.Volume](view, "", volume)
}

func withEntry[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	changed := make(map[K]V, len(m)+1)
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}

func sortPods(pods []*store.Pod) []*store.Pod {
	slices.SortFunc(pods, func(a, b *store.Pod) int { return nameOf(&a.Meta).compare(nameOf(&b.Meta)) })
	return slices.Clip(pods)
}
