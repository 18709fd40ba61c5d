package wording

import (
	"fmt"
	"slices"
	"time"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const ReplicaHasNoPod Fixed = "It has no pod."
const ReplicaOnNoNode Fixed = "It is on no node."
const NoOtherNodeStays Fixed = "No other node is staying."
const NoOtherNodeTakesIt Fixed = "No other node could take it"
const HoldsNoData Fixed = "berth sees no data in it, so it needs no copy and no Backup."
const NoReplicaPlaced Fixed = "None of its replicas has a node or a volume."
const TakeFirstBackup Fixed = "Take one, and give the Cluster a schedule in spec.backup."
const TakeNewBackup Fixed = "Take a new one, and see that the Cluster has a schedule in spec.backup."
const SeeBackupStatus Fixed = "The Backup's status says why."

type NoCompletedBackup struct{ Cluster string }

func (f NoCompletedBackup) String() string {
	return fmt.Sprintf("Cluster %s has no Completed Backup.", f.Cluster)
}

type BackupTooOld struct {
	Backup      *store.Backup
	Age, MaxAge time.Duration
}

func (f BackupTooOld) String() string {
	return fmt.Sprintf("The newest Completed Backup, %s, holds data that is %s old, and one older than %s does not count.", f.Backup.Name,
		model.Span(f.Age), model.Span(f.MaxAge))
}

type BackupOfNamesake struct{ Backup *store.Backup }

func (f BackupOfNamesake) String() string {
	return fmt.Sprintf("Backup %s is older than this Cluster, so it is of an earlier one with the same name.", f.Backup.Name)
}

type RestoreNotProven struct {
	Backup string
	Newer  bool
	Why    model.Phrase
}

func (f RestoreNotProven) String() string {
	return fmt.Sprintf("%sBackup %s is not proven to restore. %s", when(f.Newer, "The newer "), f.Backup, model.Say(f.Why))
}

// BackupsFailed has the newest first.
type BackupsFailed struct {
	Schedule string
	Backups  []string
}

func (f BackupsFailed) String() string {
	if f.Schedule == "" {
		return fmt.Sprintf("Backup %s has Failed, and none has been Completed since.", f.Backups[0])
	}
	return fmt.Sprintf("BackupSchedule %s has begun to fail: %s Failed since its last good one, the newest being %s.", f.Schedule,
		model.Count(len(f.Backups), "Backup"), f.Backups[0])
}

type NotMovable struct{ Replicas []string }

func (f NotMovable) String() string { return model.List(f.Replicas) + " could not be moved today." }

// WhyNotMovable gives the first replica's reason, and names that replica if another's reads otherwise.
type WhyNotMovable struct {
	Replicas []string
	Whys     []model.Phrase
}

func (f WhyNotMovable) String() string {
	why := model.Say(f.Whys[0])
	differs := slices.ContainsFunc(f.Whys, func(other model.Phrase) bool { return model.Say(other) != why })
	return when(differs, "As for "+f.Replicas[0]+": ") + why
}

type LossWouldTake struct {
	Loss, Takes model.Phrase
	Likewise    []string
}

func (f LossWouldTake) String() string {
	return fmt.Sprintf("The loss of %s%s would take %s.", f.Loss, when(len(f.Likewise) > 0, ", or likewise of "+model.List(f.Likewise)+","),
		f.Takes)
}
