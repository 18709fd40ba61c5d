package kubeblocks

import (
	"cmp"
	"slices"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Misfit returns why a Backup cannot give what a restore asks of it, or nil. at is the point in time, if any.
func Misfit(snap *store.Snapshot, backup *store.Backup, at store.Seconds) *Objection {
	if !backup.Continuous {
		return MissingParent(snap, backup)
	}
	var span model.Phrase
	if CoversKnownTime(backup) {
		span = wording.ArchiveCovers{Archive: backup}
	}
	var o *Objection
	switch {
	case at == 0:
		o = objection(model.BackupUnusable, wording.NoPointInTime{Archive: backup}).also(span)
	case at == store.UnreadableTime:
		o = objection(model.BackupUnusable, wording.PointInTimeMalformed).also(span)
	case span == nil:
		return nil
	case at < backup.From || at > backup.Until:
		o = objection(model.BackupUnusable, wording.PointInTimeOutOfRange{Archive: backup, At: at}).also(span, wording.ChooseTimeInRange)
	default:
		return missingBase(snap, backup, at)
	}
	return o.see(kubectl.Describe(backup))
}

// CoversKnownTime is false for a log archive that has stored nothing yet, and for one in a dump of an earlier release.
func CoversKnownTime(backup *store.Backup) bool { return backup.From != 0 && backup.Until != 0 }

// basesOf returns the Backups from whose end a log archive runs on without a gap, the earliest first.
func basesOf(snap *store.Snapshot, archive *store.Backup) []*store.Backup {
	same := func(wanted, has string) bool { return wanted == "" || wanted == has }
	bases := lists.Filter(store.BackupsOf(snap, archive.Source.Namespace, archive.Source.Name), func(b *store.Backup) bool {
		return b.Base && b.Phase == Completed && b.Namespace == archive.Namespace && b.Until >= archive.From &&
			same(archive.SourceUID, b.SourceUID) && same(archive.Component, b.Component)
	})
	slices.SortStableFunc(bases, func(a, b *store.Backup) int { return cmp.Compare(a.Until, b.Until) })
	return bases
}

func needsBase(snap *store.Snapshot, archive *store.Backup) bool {
	actions := store.Get[*store.ActionSet](snap, "", archive.ActionSet)
	return archive.Source.Name != "" && (actions == nil || !actions.NeedsNoBase)
}

// BaseOf returns the Backup on top of which KubeBlocks replays a log archive to a point in time, or nil.
func BaseOf(snap *store.Snapshot, archive *store.Backup, at store.Seconds) *store.Backup {
	earlier := lists.Filter(basesOf(snap, archive), func(b *store.Backup) bool { return b.Until <= at })
	if len(earlier) == 0 || !needsBase(snap, archive) {
		return nil
	}
	return earlier[len(earlier)-1]
}

func missingBase(snap *store.Snapshot, archive *store.Backup, at store.Seconds) *Objection {
	if !needsBase(snap, archive) {
		return nil
	}
	if base := BaseOf(snap, archive, at); base != nil {
		return MissingParent(snap, base)
	}
	o := objection(model.BackupUnusable, wording.NoBaseBackup{Archive: archive, At: at}).
		see(model.Command{"kubectl", "get", "backups.dataprotection.kubeblocks.io", "--namespace=" + archive.Namespace})
	if later := basesOf(snap, archive); len(later) > 0 {
		return o.also(wording.EarliestBase{Backup: later[0]})
	}
	return o.also(wording.ArchiveWithoutBase)
}

// MissingParent follows an incremental Backup back to the full one that it builds on.
func MissingParent(snap *store.Snapshot, backup *store.Backup) *Objection {
	seen := map[string]bool{}
	for child := backup; child.Parent != ""; {
		seen[child.Name] = true
		parent := store.Get[*store.Backup](snap, child.Namespace, child.Parent)
		if !Restorable(parent) || seen[parent.Name] {
			return objection(model.BackupUnusable, wording.ParentBackupMissing{Backup: child}).see(kubectl.Describe(child))
		}
		child = parent
	}
	return nil
}

// TooFewShards returns nil if a sharding has a shard for each one in a Backup.
func TooFewShards(backup *store.Backup, part store.Part) *Objection {
	if part.Shards == 0 || backup.Shards <= part.Shards {
		return nil
	}
	return objection(model.BackupUnusable, wording.TooFewShards{Backup: backup, Part: part}).
		also(wording.GiveMoreShards).see(kubectl.Describe(backup))
}
