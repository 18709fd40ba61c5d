package fsm

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/store"
)

// newAction starts an action on an object, whose proof rests on that object.
func newAction(verb Verb, object store.Fact) *Action {
	a := &Action{Verb: verb, Object: store.RefOf(object), slot: object.Metadata().Name}
	return a.restsOn(object)
}

// restsOn adds facts that must be unchanged when the write is made.
func (a *Action) restsOn(facts ...store.Fact) *Action {
	for _, f := range facts {
		if !slices.ContainsFunc(a.basis, func(known store.Fact) bool { return store.KeyOf(known) == store.KeyOf(f) }) {
			a.basis = append(a.basis, f)
		}
	}
	return a
}

// rechecking adds a check on what some further live reads return.
func (a *Action) rechecking(check func(live *store.Snapshot) error, reads ...Read) *Action {
	for _, read := range reads {
		if !slices.Contains(a.lists, read) {
			a.lists = append(a.lists, read)
		}
	}
	a.rechecks = append(a.rechecks, check)
	return a
}

func facts[F store.Fact](list []F) []store.Fact {
	plain := make([]store.Fact, len(list))
	for i, f := range list {
		plain[i] = f
	}
	return plain
}

func (a *Action) signature() string { return string(a.Verb) + " " + a.slot }

// Reads lists what must be read live just before the write. The reads may be made in any order, or at once.
func (a *Action) Reads() []Read {
	reads := slices.Clone(a.lists)
	for _, f := range a.basis {
		reads = append(reads, Read{Key: store.KeyOf(f)})
	}
	return reads
}

// Verify reports why the proof no longer holds, given all that Reads returned, in the order of Reads.
// It is safe to call from any goroutine. An action that was decoded from a log never verifies.
func (a *Action) Verify(live []store.Fact) error {
	if len(a.basis) == 0 {
		return fmt.Errorf("the action on %s has no proof", a.Object.Key)
	}
	snap := store.New(live...).Snapshot()
	for _, was := range a.basis {
		key := store.KeyOf(was)
		if snap.Get(key) == nil {
			return fmt.Errorf("%s is gone", key)
		}
		// A list and a get may both return an object, and either may be the later.
		for _, is := range live {
			if store.KeyOf(is) == key && !reflect.DeepEqual(store.WithoutLedger(was), store.WithoutLedger(is)) {
				return fmt.Errorf("%s has changed", key)
			}
		}
	}
	for _, recheck := range a.rechecks {
		if err := recheck(snap); err != nil {
			return err
		}
	}
	return nil
}
