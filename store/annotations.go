package store

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// Pins maps a pod's name to the hostname label of the node that its next incarnation is to run on.
type Pins map[string]string

// ParsePins reads the value of AnnotationPins.
func ParsePins(text string) (Pins, error) {
	var pins Pins
	if err := json.Unmarshal([]byte(text), &pins); err != nil {
		return nil, fmt.Errorf("%s is not a JSON map from pod to node: %w", AnnotationPins, err)
	}
	if len(pins) == 0 {
		return nil, nil
	}
	return pins, nil
}

// Without returns a copy of the pins that has none for a pod.
func (p Pins) Without(pod string) Pins {
	rest := Pins{}
	maps.Copy(rest, p)
	delete(rest, pod)
	return rest
}

// Annotation returns the pins as the value of AnnotationPins, byte for byte as KubeBlocks writes it.
func (p Pins) Annotation() string {
	text, _ := json.Marshal(p) // a map of strings cannot fail
	return string(text)
}

const (
	ledgerVersion = 1
	// maxLedgerEntries keeps the annotation under about 16 KiB.
	maxLedgerEntries = 64
)

// Ledger counts repair attempts on an object in the cluster, where a restart of berth cannot reset them.
type Ledger struct {
	Operations map[string]Entry `json:"operations,omitempty"`
	// Unreadable is whether the annotation is malformed or from a newer release. Such a one is never overwritten.
	Unreadable bool `json:"unreadable,omitempty"`
}

// Entry is the ledger's record of one operation.
type Entry struct {
	// Request is the UID of what was asked for. Another UID under the same name is another operation.
	Request  types.UID `json:"request"`
	Attempts int       `json:"attempts"`
	At       Seconds   `json:"at,omitempty"`
	// Pod and Node are a rebuild's pin, so that it can be recognised after the request has gone.
	Pod  string `json:"pod,omitempty"`
	Node string `json:"node,omitempty"`
}

type storedLedger struct {
	Version    int              `json:"v"`
	Operations map[string]Entry `json:"operations"`
}

// ParseLedger reads the value of AnnotationLedger; "" is an empty ledger.
func ParseLedger(text string) Ledger {
	if text == "" {
		return Ledger{}
	}
	var stored storedLedger
	if err := json.Unmarshal([]byte(text), &stored); err != nil || stored.Version != ledgerVersion {
		return Ledger{Unreadable: true}
	}
	for _, entry := range stored.Operations {
		if entry.Attempts < 0 {
			return Ledger{Unreadable: true}
		}
	}
	return Ledger{Operations: stored.Operations}
}

// With returns the ledger with one entry set. When it is full, the oldest of the others make way.
func (l Ledger) With(operation string, entry Entry) Ledger {
	others := slices.DeleteFunc(slices.Collect(maps.Keys(l.Operations)), func(name string) bool { return name == operation })
	slices.SortFunc(others, func(a, b string) int {
		return cmp.Or(cmp.Compare(l.Operations[b].At, l.Operations[a].At), cmp.Compare(a, b))
	})
	kept := map[string]Entry{operation: entry}
	for _, name := range others[:min(len(others), maxLedgerEntries-1)] {
		kept[name] = l.Operations[name]
	}
	return Ledger{Operations: kept, Unreadable: l.Unreadable}
}

// Annotation returns the ledger as the value of AnnotationLedger.
func (l Ledger) Annotation() string {
	text, _ := json.Marshal(storedLedger{Version: ledgerVersion, Operations: l.Operations}) // strings and numbers cannot fail
	return string(text)
}

// ledgered is a fact that carries a Ledger.
type ledgered interface {
	Fact
	ledger() *Ledger
}

func (f *Addon) ledger() *Ledger      { return &f.Ledger }
func (f *Backup) ledger() *Ledger     { return &f.Ledger }
func (f *BackupRepo) ledger() *Ledger { return &f.Ledger }
func (f *Cluster) ledger() *Ledger    { return &f.Ledger }
func (f *Request) ledger() *Ledger    { return &f.Ledger }
func (f *Workload) ledger() *Ledger   { return &f.Ledger }

// LedgerOf returns the ledger of a fact, and whether its kind carries one.
func LedgerOf(f Fact) (Ledger, bool) {
	if holder, carries := f.(ledgered); carries {
		return *holder.ledger(), true
	}
	return Ledger{}, false
}

// WithoutLedger returns f, or a copy of it with an empty ledger.
func WithoutLedger(f Fact) Fact {
	if _, carries := f.(ledgered); !carries {
		return f
	}
	bare := Blank(f.Kind()).(ledgered)
	reflect.ValueOf(bare).Elem().Set(reflect.ValueOf(f).Elem())
	*bare.ledger() = Ledger{}
	return bare
}
