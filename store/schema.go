package store

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-memdb"
)

// secondary is the one memdb index that holds all the indexes of a kind but byID, each under its name. A commit
// rewrites the root of every memdb index of a table, changed or not.
const secondary = "secondary"

func path(namespace, name string) string { return namespace + "/" + name }

func schema() *memdb.DBSchema {
	tables := map[string]*memdb.TableSchema{}
	for kind := range specsByKind {
		indexes := map[string]*memdb.IndexSchema{byID: {Name: byID, Unique: true, Indexer: idIndexer{}}}
		if _, isIndexable := Blank(kind).(indexable); isIndexable {
			indexes[secondary] = &memdb.IndexSchema{Name: secondary, AllowMissing: true, Indexer: sparseIndexer{}}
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
}

func (idIndexer) FromObject(row any) (bool, []byte, error) {
	m := row.(Fact).Metadata()
	return true, terminated(path(m.Namespace, m.Name)), nil
}

type sparseIndexer struct {
	stringArgs
}

func (sparseIndexer) FromObject(row any) (bool, [][]byte, error) {
	var keys [][]byte
	for _, entry := range rowEntriesOf(row.(Fact)) {
		keys = append(keys, terminated(path(entry.index, entry.value)))
	}
	return len(keys) > 0, keys, nil
}
