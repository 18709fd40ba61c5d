package report

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Missing is what berth needed and was not shown.
type Missing struct {
	Kinds []string `json:"kinds"`
	// Forbidden is whether the API server withheld them; otherwise the files lack them.
	Forbidden bool `json:"forbidden,omitempty"`
	// Command takes a whole dump, for -f.
	Command string `json:"command"`
}

type kindSet map[store.Kind]bool

// gaps tells a kind that the cluster has none of from one that berth was not shown.
type gaps struct {
	forbidden, cutShort bool
	// leftOut is whether single objects could not be read.
	leftOut bool
	// unseen holds the kinds that may have objects out of view; needed, those of them that matter.
	unseen, needed kindSet
}

func gapsIn(view View, facts *store.Snapshot) *gaps {
	g := &gaps{forbidden: len(view.Forbidden) > 0, cutShort: view.CutShort, leftOut: view.LeftOut, unseen: kindSet{}, needed: kindSet{}}
	if view.FromFiles {
		for _, k := range store.Kinds() {
			g.unseen[k.Kind] = view.CutShort || !slices.Contains(view.Listed, k.Kind)
		}
		always, restoring := []store.Kind{store.KindNode, store.KindPod}, false
		for f := range facts.Facts() {
			delete(g.unseen, f.Kind())
			pod, isPod := f.(*store.Pod)
			restoring = restoring || isPod && !pod.Finished() && pod.Labels.Has(store.LabelRestore)
		}
		if restoring { // a pod that copies says nothing of its siblings, which may have failed
			always = append(always, store.KindJob, store.KindRestore, store.KindCluster)
		}
		for _, kind := range always {
			g.needed[kind] = g.unseen[kind]
		}
	}
	for _, kind := range view.Forbidden {
		g.unseen[kind], g.needed[kind] = true, true
	}
	return g
}

// qualify withdraws a verdict that rests on a kind out of view, to which the engine would have said "there is none".
func (g *gaps) qualify(op *Operation, facts *store.Snapshot) {
	var lacks []string
	for _, kind := range g.kindsBehind(op, facts) {
		if g.unseen[kind] && !slices.Contains(lacks, string(kind)) {
			g.needed[kind], lacks = true, append(lacks, string(kind))
		}
	}
	if kind := saidToBeAbsent(op); kind != "" && (g.unseen[kind] || g.leftOut) {
		g.needed[kind], lacks = g.unseen[kind], []string{string(kind)}
	}
	pod := store.Get[*store.Pod](facts, op.Object.Namespace, op.Pod)
	op.unproven = len(lacks) > 0 && (pod == nil || !pod.Stuck())
	doubt := "The dump was cut off, so this holds only if nothing in the lost part bears on it. "
	switch {
	case len(lacks) == 0 && !g.cutShort, op.Reason == string(model.FactsMissing):
		return
	case !g.cutShort:
		doubt = "berth was not shown every " + anyOf(lacks) + ", so this may be wrong. "
	}
	op.Verdict, op.Refusal, op.Commands = string(model.Undecided), "", nil
	op.Advice = strings.TrimSpace(doubt + op.Advice)
}

// saidToBeAbsent returns the kind of object whose absence is all that a diagnosis rests on, or "".
func saidToBeAbsent(op *Operation) store.Kind {
	switch {
	case op.Reason == "BackupUnusable":
		return store.KindBackup
	case op.Reason == "InstanceMissing", op.Reason == "PodNotCreated" && op.Verdict == string(model.Undecided):
		return store.KindPod
	}
	return ""
}

// selfReported are the causes that an object's own status or an Event states, whatever else is out of view.
var selfReported = []string{
	"ImagePullFailed", "ContainerNotCreated", "ContainerCrashing", "VolumeNotMounted", "PodFailed", "PodNotCreated",
	"RequestFailed", "ExpansionFailed", string(model.RestoreFailed),
	"DefinitionMissing", "DefinitionUnavailable", "VersionMissing", "OldAPIVersion", "SpecRefused", "AddonFailed", "BackupRepoFailed",
}

// kindsBehind lists the kinds that a verdict on the operation's pod rests on.
func (g *gaps) kindsBehind(op *Operation, facts *store.Snapshot) []store.Kind {
	if slices.Contains(selfReported, op.Reason) || saidToBeAbsent(op) != "" {
		return nil
	}
	behind := []store.Kind{store.KindNode, store.KindPod}
	if op.Machine == string(model.Restore) {
		if cluster := store.Get[*store.Cluster](facts, op.Object.Namespace, op.Object.Name); cluster == nil || len(cluster.Restoring) > 0 {
			behind = append(behind, store.KindCluster, store.KindComponent)
		}
	}
	pod := store.Get[*store.Pod](facts, op.Object.Namespace, op.Pod)
	if pod == nil {
		return behind
	}
	if pod.Owner != nil {
		behind = append(behind, pod.Owner.Kind)
	}
	if pod.Labels.Has(store.LabelRestore) {
		behind = append(behind, store.KindRestore, store.KindBackup)
	}
	for _, name := range pod.Claims {
		switch claim := store.Get[*store.Claim](facts, pod.Namespace, name); {
		case claim == nil && g.unseen[store.KindClaim]:
			behind = append(behind, store.KindClaim, store.KindVolume, store.KindStorageClass)
		case claim == nil:
		case claim.Volume != "":
			behind = append(behind, store.KindVolume)
		case claim.Class != "":
			behind = append(behind, store.KindStorageClass)
		}
	}
	return behind
}

func (g *gaps) missing() *Missing {
	m := &Missing{Forbidden: g.forbidden, Command: "berth dump > dump.yaml"}
	for _, k := range store.Kinds() {
		if g.needed[k.Kind] {
			m.Kinds = append(m.Kinds, string(k.Kind))
		}
	}
	if len(m.Kinds) == 0 {
		return nil
	}
	return m
}

func (m *Missing) sentence() string {
	if m.Forbidden {
		return "These credentials may not list every " + anyOf(m.Kinds) + ". Someone who may can take a dump, for -f dump.yaml:"
	}
	return "Objects are missing from the files, which hold no " + anyOf(m.Kinds) + ". Take a whole dump, and give -f that alone:"
}

func anyOf(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
