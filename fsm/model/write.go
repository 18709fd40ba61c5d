package model

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/berth/berth/store"
)

// Write is an Action while its proof is being put together.
type Write struct{ Action }

// NewWrite starts a write to an object, whose proof rests on that object.
func NewWrite(verb Verb, object store.Fact) *Write {
	w := &Write{Action{Verb: verb, Object: store.RefOf(object), slot: object.Metadata().Name}}
	return w.RestsOn(object)
}

// RestsOn adds facts that must be unchanged when the write is made.
func (w *Write) RestsOn(facts ...store.Fact) *Write {
	for _, f := range facts {
		sameKey := func(known store.Fact) bool { return store.KeyOf(known) == store.KeyOf(f) }
		if !slices.ContainsFunc(w.basis, sameKey) {
			w.basis = append(w.basis, f)
		}
	}
	return w
}

// Rechecking adds a check on what some further live reads return.
func (w *Write) Rechecking(check func(live *store.Snapshot) error, reads ...Read) *Write {
	for _, read := range reads {
		if !slices.Contains(w.lists, read) {
			w.lists = append(w.lists, read)
		}
	}
	w.rechecks = append(w.rechecks, check)
	return w
}

// HoweverChanged lets the write go ahead on its object for as long as that has the same UID.
func (w *Write) HoweverChanged() *Write {
	w.byIdentity = true
	return w
}

// InSlot replaces the object's name as what tells a repeated write from a further one.
func (w *Write) InSlot(slot string) *Write {
	w.slot = slot
	return w
}

// AsStep marks a write as a step of a move. It needs no diagnosis, and counts toward no limit on attempts.
func (w *Write) AsStep() *Write {
	w.step = true
	return w
}

// IsStep reports whether AsStep has marked the write.
func (a *Action) IsStep() bool { return a.step }

// Signature is equal for a write and its repeats.
func (w *Write) Signature() string { return string(w.Verb) + " " + w.slot }

// Facts widens a list of facts of one kind.
func Facts[F store.Fact](list []F) []store.Fact {
	plain := make([]store.Fact, len(list))
	for i, f := range list {
		plain[i] = f
	}
	return plain
}

// Reads lists what must be read live just before the write. The reads may be made in any order, or at once.
func (a *Action) Reads() []Read {
	reads := slices.Clone(a.lists)
	for _, f := range a.basis {
		if read := (Read{Key: store.KeyOf(f)}); !slices.Contains(reads, read) {
			reads = append(reads, read)
		}
	}
	return reads
}

func (a *Action) holdsFor(was, is store.Fact) bool {
	if a.byIdentity && store.RefOf(was) == a.Object {
		return store.RefOf(is) == a.Object
	}
	return reflect.DeepEqual(provenOn(was), provenOn(is))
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
			if store.KeyOf(is) == key && !a.holdsFor(was, is) {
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

// provenOn returns a fact without what only explanations read, and what changes too often to hold a write up for.
func provenOn(f store.Fact) store.Fact {
	switch f := store.WithoutLedger(f).(type) {
	case *store.Pod:
		return changed(f, func(pod *store.Pod) { pod.Status = nil })
	case *store.Claim:
		return changed(f, func(claim *store.Claim) { claim.LastWord, claim.Capacity = store.LastWord{}, 0 })
	case *store.Job:
		return changed(f, func(job *store.Job) { job.Active = 0 })
	case *store.Request:
		return changed(f, func(request *store.Request) { request.LastWord, request.Pending = store.LastWord{}, nil })
	case *store.Cluster:
		return changed(f, func(cluster *store.Cluster) { cluster.LastWord, cluster.Queue = store.LastWord{}, nil })
	case *store.Component:
		return changed(f, func(component *store.Component) { component.LastWord, component.Phase = store.LastWord{}, "" })
	case *store.Workload:
		return changed(f, func(workload *store.Workload) { workload.LastWord = store.LastWord{} })
	default:
		return f
	}
}

func changed[F any](f *F, change func(*F)) *F {
	copied := *f
	change(&copied)
	return &copied
}
