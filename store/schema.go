package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-memdb"
	corev1 "k8s.io/api/core/v1"
)

const loadTable = "load"

// secondary is the one memdb index that holds all the indexes of a kind but byID, each under its name. A commit
// rewrites the root of every memdb index of a table, changed or not.
const secondary = "secondary"

// The indexes. All but byID are sparse: a bystander pod with no claim, port or far-reaching rule is in none of them,
// and an index entry costs more memory than the fact itself.
const (
	byID      = "id"
	byOwner   = "owner"
	byCluster = "cluster"
	byClass   = "class"
	byNode    = "node"
	byClaim   = "claim"
	byAddon   = "addon"
	byTrait   = "trait"
)

// The values of byTrait.
const (
	traitController = "controller"
	traitNominated  = "nominated"
	traitFarRepel   = "repels-other-namespaces"
)

// indexesOf lists the secondary indexes of each kind.
var indexesOf = map[Kind][]string{
	KindPod:        {byOwner, byCluster, byNode, byClaim, byTrait},
	KindJob:        {byOwner, byAddon},
	KindRestore:    {byOwner, byCluster},
	KindComponent:  {byCluster},
	KindWorkload:   {byCluster},
	KindRequest:    {byCluster},
	KindVolume:     {byClass},
	KindCapacity:   {byClass},
	KindAttachment: {byNode},
}

// indexValues returns the values under which one secondary index lists a fact.
func indexValues(index string, f Fact) []string {
	switch f := f.(type) {
	case *Pod:
		return podIndexValues(index, f)
	case *Job:
		if index == byAddon {
			return present(f.Labels.Get(LabelAddon))
		}
		return ownerValue(f.Owner)
	case *Restore:
		if index == byOwner {
			return ownerValue(f.Owner)
		}
		return scoped(f.Namespace, f.Labels.Get(LabelCluster))
	case *Component:
		return scoped(f.Namespace, f.Labels.Get(LabelCluster))
	case *Workload:
		return scoped(f.Namespace, f.Labels.Get(LabelCluster))
	case *Request:
		return scoped(f.Namespace, f.Cluster)
	case *Volume:
		return present(f.Class)
	case *Capacity:
		return present(f.Class)
	case *Attachment:
		return present(f.Node)
	}
	return nil
}

func podIndexValues(index string, p *Pod) []string {
	var values []string
	switch index {
	case byOwner:
		return ownerValue(p.Owner)
	case byCluster:
		return scoped(p.Namespace, p.Cluster())
	case byNode:
		if p.Occupies() && len(p.Claims)+len(p.Spec.HostPorts) > 0 {
			return present(p.Node)
		}
	case byClaim:
		for _, claim := range p.Claims {
			values = append(values, path(p.Namespace, claim))
		}
		slices.Sort(values)
		return slices.Compact(values)
	case byTrait:
		if p.Controller {
			values = append(values, traitController)
		}
		if p.Node == "" && p.Nominated != "" {
			values = append(values, traitNominated)
		}
		if p.Occupies() && slices.ContainsFunc(p.Spec.Repulsions(), namesNamespaces) {
			values = append(values, traitFarRepel)
		}
	}
	return values
}

func namesNamespaces(term corev1.PodAffinityTerm) bool {
	return len(term.Namespaces) > 0 || term.NamespaceSelector != nil
}

func present(value string) []string {
	if value == "" {
		return nil
	}
	return []string{value}
}

func scoped(namespace, name string) []string {
	if name == "" {
		return nil
	}
	return []string{path(namespace, name)}
}

func ownerValue(o *Owner) []string {
	if o == nil {
		return nil
	}
	return present(string(o.UID))
}

func path(namespace, name string) string { return namespace + "/" + name }

func schema() *memdb.DBSchema {
	id := func(of func(row any) string) map[string]*memdb.IndexSchema {
		return map[string]*memdb.IndexSchema{byID: {Name: byID, Unique: true, Indexer: idIndexer{of: of}}}
	}
	tables := map[string]*memdb.TableSchema{
		loadTable: {Name: loadTable, Indexes: id(func(row any) string { return row.(*Load).Node })},
	}
	for kind := range blankFacts {
		indexes := id(func(row any) string {
			m := row.(Fact).Metadata()
			return path(m.Namespace, m.Name)
		})
		if names := indexesOf[kind]; len(names) > 0 {
			indexes[secondary] = &memdb.IndexSchema{Name: secondary, AllowMissing: true, Indexer: sparseIndexer{indexes: names}}
		}
		tables[string(kind)] = &memdb.TableSchema{Name: string(kind), Indexes: indexes}
	}
	return &memdb.DBSchema{Tables: tables}
}

// stringArgs turns a query's one string into an index key. The terminator keeps "a" from matching "ab".
type stringArgs struct{}

func (stringArgs) FromArgs(args ...any) ([]byte, error) {
	if len(args) != 1 {
		return nil, fmt.Errorf("an index takes one string, got %d arguments", len(args))
	}
	return terminated(args[0].(string)), nil
}

func (stringArgs) PrefixFromArgs(args ...any) ([]byte, error) { return []byte(args[0].(string)), nil }

func terminated(value string) []byte {
	return append(append(make([]byte, 0, len(value)+1), strings.ReplaceAll(value, "\x00", "\x01")...), 0)
}

type idIndexer struct {
	stringArgs
	of func(row any) string
}

func (i idIndexer) FromObject(row any) (bool, []byte, error) { return true, terminated(i.of(row)), nil }

type sparseIndexer struct {
	stringArgs
	indexes []string
}

func (i sparseIndexer) FromObject(row any) (bool, [][]byte, error) {
	var keys [][]byte
	for _, index := range i.indexes {
		for _, value := range indexValues(index, row.(Fact)) {
			keys = append(keys, terminated(path(index, value)))
		}
	}
	return len(keys) > 0, keys, nil
}
