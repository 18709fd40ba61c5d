package fsm

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/placement"
	"github.com/berth/berth/store"
)

// interest is whether an operation is worth following at present.
type interest int

const (
	// gone: there is nothing here; only a new fact can open it again.
	gone interest = iota
	// dormant: another operation speaks for it, or nothing is wrong yet.
	dormant
	followed
)

// scene is what one evaluation of an operation works with, and where it leaves what it has found.
// Each machine's situation embeds it.
type scene struct {
	id       ID
	snap     *store.Snapshot
	now      time.Time
	settings Settings
	memory   *memory
	// world returns the cluster with the placements that other operations have chosen and not yet seen.
	world func() placement.World

	// chain leads from the subject down to the pod's owner. Its links may be absent from the store.
	chain []store.Key
	pod   *store.Pod
	// affects lists what a repair would touch beside the chain, for berth/ignore.
	affects []store.Key
	// ledgerOn is the object that counts the attempts, if any can, and entry is what it records beside the count.
	ledgerOn store.Fact
	entry    store.Entry

	plan        plan
	wake        time.Time
	shortOfRoom bool
}

// plan is a diagnosis and the next step of the repair, if there is one.
type plan struct {
	*Diagnosis
	// needs lists every repair that the proof counts on, the later ones too.
	needs []Repair
	// next is nil while the repair waits, and awaits may say for what.
	next   *Action
	awaits string
	hold   *hold
	// patience is how long the diagnosis must last before it is told or acted on; 0 takes the verdict's default.
	patience time.Duration
}

func (p plan) repairs() bool { return p.Diagnosis != nil && p.Verdict == WillRepair }

// repair turns a diagnosis into a promise, of which next is the present step.
func repair(d *Diagnosis, next *Action, needs []Repair, how string, args ...any) plan {
	d.Verdict, d.Advice, d.Commands = WillRepair, "berth will "+fmt.Sprintf(how, args...)+".", nil
	return plan{Diagnosis: d, next: next, needs: needs}
}

// refuse leaves a diagnosis to a person, because of a guard.
func refuse(d *Diagnosis, guard Reason, advice string, args ...any) plan {
	d.Verdict, d.Refusal, d.Advice = NeedsPerson, guard, fmt.Sprintf(advice, args...)
	return plan{Diagnosis: d}
}

// explain gives a diagnosis a verdict with no repair in view.
func explain(d *Diagnosis, verdict Verdict, advice string, args ...any) plan {
	d.Verdict, d.Advice = verdict, fmt.Sprintf(advice, args...)
	return plan{Diagnosis: d}
}

func (p plan) running(commands ...Command) plan {
	p.Commands = commands
	return p
}

func (p plan) after(patience time.Duration) plan {
	p.patience = patience
	return p
}

// blocked starts the diagnosis of an operation that is not getting on.
func blocked(reason Reason, cause string, args ...any) *Diagnosis {
	return &Diagnosis{Reason: reason, Cause: fmt.Sprintf(cause, args...), Blocked: true}
}

// because gives a diagnosis a more telling cause, and keeps its nodes.
func (d *Diagnosis) because(reason Reason, cause string, args ...any) *Diagnosis {
	d.Reason, d.Cause = reason, fmt.Sprintf(cause, args...)
	return d
}

// The guards that all machines share.

func (s *scene) blocked() bool { return s.plan.Diagnosis != nil && s.plan.Blocked }

func (s *scene) refused() bool { return s.plan.refused() }

func (s *scene) repairBegun() bool { return s.plan.repairs() && s.attempts() > 0 }

// attempts counts those of the ledger and any that it has yet to show.
func (s *scene) attempts() int { return max(s.recorded().Attempts, s.memory.Attempts) }

// recorded returns the ledger's entry for this operation.
func (s *scene) recorded() store.Entry {
	ledger, _ := store.LedgerOf(s.ledgerOn)
	if entry := ledger.Operations[s.ledgerKey()]; entry.Request == s.entry.Request {
		return entry
	}
	return store.Entry{}
}

func (s *scene) ledgerKey() string {
	if s.id.Part == "" {
		return string(s.id.Kind) + "/" + s.id.Name
	}
	return string(s.id.Kind) + "/" + s.id.Name + "/" + s.id.Part
}

// passed reports whether a moment has come, and otherwise asks to be woken at it.
func (s *scene) passed(moment time.Time) bool {
	if s.now.Before(moment) {
		s.wake = earlier(s.wake, moment)
		return false
	}
	return true
}

func (s *scene) olderThan(m *store.Meta, age time.Duration) bool {
	return s.passed(m.Created.Time().Add(age))
}

// link adds an object to the chain.
func (s *scene) link(kind store.Kind, namespace, name string) {
	if key := (store.Key{Kind: kind, Namespace: namespace, Name: name}); !slices.Contains(s.chain, key) {
		s.chain = append(s.chain, key)
	}
}

// affectsComponent notes that a repair would touch a Component and its InstanceSet.
func (s *scene) affectsComponent(name string) {
	for _, kind := range []store.Kind{store.KindComponent, store.KindWorkload} {
		s.affects = append(s.affects, store.Key{Kind: kind, Namespace: s.id.Namespace, Name: name})
	}
}

func (s *scene) subject() store.Ref {
	key := s.id.Key
	if len(s.chain) > 0 {
		key = s.chain[0]
	}
	if f := s.snap.Get(key); f != nil {
		return store.RefOf(f)
	}
	return store.Ref{Key: key}
}

// wholeChain returns the chain with the pod at its end.
func (s *scene) wholeChain() []store.Key {
	if s.pod == nil || slices.Contains(s.chain, store.KeyOf(s.pod)) {
		return s.chain
	}
	return append(slices.Clip(s.chain), store.KeyOf(s.pod))
}

func (s *scene) node(name string) *store.Node { return store.Get[*store.Node](s.snap, "", name) }

// claimsOf returns those of a pod's claims that exist.
func (s *scene) claimsOf(pod *store.Pod) []*store.Claim {
	var claims []*store.Claim
	for _, name := range pod.Claims {
		if claim := store.Get[*store.Claim](s.snap, pod.Namespace, name); claim != nil {
			claims = append(claims, claim)
		}
	}
	return claims
}

// find returns the first element that matches, or the zero value.
func find[T any](list []T, matches func(T) bool) T {
	if at := slices.IndexFunc(list, matches); at >= 0 {
		return list[at]
	}
	var none T
	return none
}

func filter[T any](list []T, matches func(T) bool) []T {
	var kept []T
	for _, element := range list {
		if matches(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

func every[T any](list []T, matches func(T) bool) bool {
	return !slices.ContainsFunc(list, func(element T) bool { return !matches(element) })
}
