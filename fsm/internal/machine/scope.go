package machine

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Interest is whether an operation is worth following at present.
type Interest int

const (
	// Gone: there is nothing here for this machine; only a new fact can open it again.
	Gone Interest = iota
	// Dormant: another operation speaks for it, or nothing is wrong yet.
	Dormant
	Followed
)

// Observation is the value that a machine builds from the snapshot, and all that its guards can read.
// Each embeds a Scope.
type Observation interface{ scope() Scope }

// Scope is the part of an observation that the engine needs: which objects the operation is about.
type Scope struct {
	Interest Interest
	// Chain leads from the user's object down to the pod's owner. Its links may be absent from the store.
	Chain []store.Key
	// Pod is the pod that the state rests on.
	Pod  *store.Pod
	Wait model.Wait
	// Affects lists what a repair would touch beside the chain, for berth/ignore.
	Affects []store.Key
	// LedgerOn is the object that counts the attempts, if any can, and Entry is what it records beside the count.
	LedgerOn store.Fact
	Entry    store.Entry
	Notes    model.Notes
}

func (s Scope) scope() Scope { return s }

// Link adds an object to the chain.
func (s *Scope) Link(kind store.Kind, namespace, name string) {
	s.Chain = linked(s.Chain, store.Key{Kind: kind, Namespace: namespace, Name: name})
}

// Narrowed returns the scope with the chain, the pod and the objects that a plan adds.
func (s Scope) Narrowed(p model.Plan) Scope {
	s.Chain, s.Affects = linked(s.Chain, p.Via...), slices.Concat(s.Affects, p.Affects)
	if p.Course != nil {
		s.Notes.Course, s.Wait.For = *p.Course, cmp.Or(model.Verbatim(p.Course.Waits), s.Wait.For)
	}
	if p.Pod != nil || len(p.Via) > 0 {
		s.Pod = p.Pod
	}
	return s
}

// WholeChain returns the chain with the pod at its end.
func (s Scope) WholeChain() []store.Key {
	if s.Pod == nil {
		return s.Chain
	}
	return linked(s.Chain, store.KeyOf(s.Pod))
}

func linked(chain []store.Key, keys ...store.Key) []store.Key {
	for _, key := range keys {
		if !slices.Contains(chain, key) {
			chain = append(slices.Clip(chain), key)
		}
	}
	return chain
}

// Recorded returns the ledger's entry for the operation.
func (s Scope) Recorded(id model.ID) store.Entry {
	ledger, _ := store.LedgerOf(s.LedgerOn)
	if entry := ledger.Operations[LedgerKey(id)]; entry.Request == s.Entry.Request {
		return entry
	}
	return store.Entry{}
}

// Attempts counts those of the ledger and any that it has yet to show.
func (s Scope) Attempts(v *view.View) int {
	recorded := s.Recorded(v.ID).Attempts
	if v.History.Request != string(s.Entry.Request) {
		return recorded
	}
	if recorded > 0 && recorded == v.History.Refunded {
		recorded--
	}
	return max(recorded, v.History.Attempts)
}

// LedgerKey is an operation's name in the annotation berth/repairs.
func LedgerKey(id model.ID) string {
	if id.Part == "" {
		return string(id.Kind) + "/" + id.Name
	}
	return string(id.Kind) + "/" + id.Name + "/" + id.Part
}
