package assess

import (
	"slices"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Unlisted returns the kinds that may have been left out of a dump: it holds none of them, and does not say that there are none.
func (e Evidence) Unlisted(facts *store.Snapshot) (kinds []store.Kind) {
	if !e.FromFiles {
		return nil
	}
	seen := kindSet{}
	for f := range facts.Facts() {
		seen[f.Kind()] = true
	}
	for _, k := range store.Kinds() {
		if !seen[k.Kind] && (e.CutShort || !slices.Contains(e.Listed, k.Kind)) {
			kinds = append(kinds, k.Kind)
		}
	}
	return kinds
}

type kindSet map[store.Kind]bool

// blindSpots tells a kind that the cluster has none of from one that berth was not shown.
type blindSpots struct {
	Evidence
	// unseen holds the kinds that may have objects out of view; needed, those of them that matter.
	unseen, needed kindSet
}

func (s Sight) blindSpots() *blindSpots {
	b := &blindSpots{Evidence: s.Evidence, unseen: kindSet{}, needed: kindSet{}}
	for _, kind := range s.Unlisted(s.Snap) {
		b.unseen[kind] = true
	}
	always := []store.Kind{store.KindNode, store.KindPod}
	if s.FromFiles && hasRestorePod(s.Snap) { // a pod that copies says nothing of its siblings, which may have failed
		always = append(always, store.KindJob, store.KindRestore, store.KindCluster)
	}
	for _, kind := range always {
		b.needed[kind] = b.unseen[kind]
	}
	for _, kind := range s.Forbidden {
		b.unseen[kind], b.needed[kind] = true, true
	}
	return b
}

func hasRestorePod(facts *store.Snapshot) bool {
	for pod := range store.All[*store.Pod](facts) {
		if !pod.Finished() && pod.Labels.Has(store.LabelRestore) {
			return true
		}
	}
	return false
}

// qualify withdraws a verdict that rests on a kind out of view, to which the engine would have said "there is none".
func (b *blindSpots) qualify(op model.Operation, facts *store.Snapshot) Judged {
	var lacks []store.Kind
	for _, kind := range b.kindsBehind(&op, facts) {
		if b.unseen[kind] && !slices.Contains(lacks, kind) {
			b.needed[kind], lacks = true, append(lacks, kind)
		}
	}
	if kind := saidToBeAbsent(op.Diagnosis); kind != "" && (b.unseen[kind] || b.LeftOut) {
		b.needed[kind], lacks = b.unseen[kind], []store.Kind{kind}
	}
	pod := store.Get[*store.Pod](facts, op.ID.Namespace, op.Pod)
	judged := Judged{Operation: op, Unproven: len(lacks) > 0 && (pod == nil || !pod.Stuck())}
	var doubt model.Phrase = wording.DumpCutOff
	switch {
	case len(lacks) == 0 && !b.CutShort, op.Diagnosis.Reason == model.FactsMissing:
		return judged
	case !b.CutShort:
		doubt = wording.KindsNotShown(lacks)
	}
	d := *op.Diagnosis
	d.Verdict, d.Refusal, d.Commands, d.Advice = model.Undecided, "", nil, model.Phrases{doubt, model.Verbatim(d.Advice)}.String()
	judged.Diagnosis = &d
	return judged
}

// saidToBeAbsent returns the kind of object whose absence is all that a diagnosis rests on, or "".
func saidToBeAbsent(d *model.Diagnosis) store.Kind {
	switch {
	case d.Reason == model.BackupUnusable:
		return store.KindBackup
	case d.Reason == model.InstanceMissing, d.Reason == model.PodNotCreated && d.Verdict == model.Undecided:
		return store.KindPod
	}
	return ""
}

// selfReported are the causes that an object's own status or an Event states, whatever else is out of view.
var selfReported = []model.Reason{
	model.ImagePullFailed, model.ContainerNotCreated, model.ContainerCrashing, model.VolumeNotMounted, model.PodFailed, model.PodNotCreated,
	model.RequestFailed, model.ExpansionFailed, model.RestoreFailed, model.DefinitionMissing, model.DefinitionUnavailable,
	model.VersionMissing, model.OldAPIVersion, model.SpecRefused, model.AddonFailed, model.RepoFailed,
}

// kindsBehind lists the kinds that a verdict on the operation's pod rests on.
func (b *blindSpots) kindsBehind(op *model.Operation, facts *store.Snapshot) []store.Kind {
	if slices.Contains(selfReported, op.Diagnosis.Reason) || saidToBeAbsent(op.Diagnosis) != "" {
		return nil
	}
	behind := []store.Kind{store.KindNode, store.KindPod}
	if op.Machine == model.Restore {
		if cluster := store.Get[*store.Cluster](facts, op.ID.Namespace, op.ID.Name); cluster == nil || len(cluster.Restoring) > 0 {
			behind = append(behind, store.KindCluster, store.KindComponent)
		}
	}
	pod := store.Get[*store.Pod](facts, op.ID.Namespace, op.Pod)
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
		case claim == nil && b.unseen[store.KindClaim]:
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

func (b *blindSpots) missing() (kinds []store.Kind) {
	for _, k := range store.Kinds() {
		if b.needed[k.Kind] {
			kinds = append(kinds, k.Kind)
		}
	}
	return kinds
}
