package store

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// The indexes. All but byID are sparse: a bystander pod with no far-reaching rule is in none that memdb holds,
// where an entry costs more memory than the fact itself.
const (
	byID      = "id"
	byOwner   = "owner"
	byCluster = "cluster"
	byClass   = "class"
	byNode    = "node"
	byClaim   = "claim"
	byAddon   = "addon"
	byObject  = "object"
	byTrait   = "trait"
)

// The values of byTrait.
const (
	traitController = "controller"
	traitNominated  = "nominated"
	traitFarRepel   = "repels-other-namespaces"
)

// indexable is a fact that can be found by more than its name.
type indexable interface {
	indexEntries() entries
}

// entries lists where the indexes hold a fact.
type entries []entry

type entry struct{ index, value string }

func entriesOf(f Fact) entries {
	if f, isIndexable := f.(indexable); isIndexable {
		return f.indexEntries()
	}
	return nil
}

func rowEntriesOf(f Fact) entries {
	if pod, isPod := f.(*Pod); isPod {
		return pod.rowEntries()
	}
	return entriesOf(f)
}

func (e entries) with(index, value string) entries {
	if value == "" {
		return e
	}
	return append(e, entry{index, value})
}

func (e entries) withCluster(namespace, cluster string) entries {
	if cluster == "" {
		return e
	}
	return e.with(byCluster, path(namespace, cluster))
}

func (e entries) withOwner(owner *Owner) entries {
	if owner == nil {
		return e
	}
	return e.with(byOwner, string(owner.UID))
}

func (p *Pod) indexEntries() entries {
	e := p.rowEntries().withOwner(p.Owner)
	if p.holds() {
		e = e.with(byNode, p.Node)
	}
	for i, claim := range p.Claims {
		if !slices.Contains(p.Claims[:i], claim) {
			e = e.with(byClaim, path(p.Namespace, claim))
		}
	}
	return e
}

// rowEntries are those that memdb holds. The others are in podTrees.
func (p *Pod) rowEntries() (e entries) {
	e = e.withCluster(p.Namespace, p.Cluster())
	if p.Controller {
		e = e.with(byTrait, traitController)
	}
	if p.Node == "" && p.Nominated != "" {
		e = e.with(byTrait, traitNominated)
	}
	if p.Occupies() && slices.ContainsFunc(p.Spec.Repulsions(), namesNamespaces) {
		e = e.with(byTrait, traitFarRepel)
	}
	return e
}

func namesNamespaces(term corev1.PodAffinityTerm) bool {
	return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
}

func (j *Job) indexEntries() (e entries) {
	return e.withOwner(j.Owner).with(byAddon, j.Labels.Get(LabelAddon)).withCluster(j.Namespace, j.Cluster())
}

func (r *Restore) indexEntries() (e entries) {
	return e.withOwner(r.Owner).withCluster(r.Namespace, r.Labels.Get(LabelCluster))
}

func (c *Claim) indexEntries() (e entries) {
	return e.withCluster(c.Namespace, c.Labels.Get(LabelCluster))
}
func (c *Component) indexEntries() (e entries) {
	return e.withCluster(c.Namespace, c.Labels.Get(LabelCluster))
}
func (w *Workload) indexEntries() (e entries) {
	return e.withCluster(w.Namespace, w.Labels.Get(LabelCluster))
}
func (r *Request) indexEntries() (e entries)    { return e.withCluster(r.Namespace, r.Cluster) }
func (b *Backup) indexEntries() (e entries)     { return e.withCluster(b.Source.Namespace, b.Source.Name) }
func (v *Volume) indexEntries() (e entries)     { return e.with(byClass, v.Class) }
func (c *Capacity) indexEntries() (e entries)   { return e.with(byClass, c.Class) }
func (a *Attachment) indexEntries() (e entries) { return e.with(byNode, a.Node) }
func (v *Event) indexEntries() (e entries)      { return e.with(byObject, v.Object.String()) }

func (b *Budget) indexEntries() (e entries) {
	if b.Hold != nil {
		return e
	}
	return e.with(byObject, b.Namespace)
}
