package wording

import (
	"fmt"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const RestoreIntoSharding Fixed = "Restore it into a sharding with as many shards."
const SeeWhetherBackupIsMeant Fixed = "KubeBlocks does not compare the two. See whether this is the Backup that you mean."
const GiveSameClass Fixed = "Give both the same StorageClass."
const NameBackupForEach Fixed = "To restore several components, write a Cluster manifest that names a Backup for each."

type PartNotInBackup struct {
	Backup *store.Backup
	Part   string
}

func (f PartNotInBackup) String() string {
	return fmt.Sprintf("Backup %s does not hold the component %s, which would start with empty volumes.", f.Backup.Name, f.Part)
}

type NoTemplateForVolumes struct {
	Backup  *store.Backup
	Volumes []string
	Part    string
}

func (f NoTemplateForVolumes) String() string {
	return fmt.Sprintf("Backup %s holds the volume %s, and %s has no volumeClaimTemplate of that name, so the database would start empty.",
		f.Backup.Name, model.List(f.Volumes), f.Part)
}

type MethodRestoresNothing struct {
	Backup    *store.Backup
	ActionSet string
}

func (f MethodRestoresNothing) String() string {
	return fmt.Sprintf("The method of Backup %s fills no volume, and its ActionSet %s loads no data afterwards, so the database would start "+
		"empty.", f.Backup.Name, f.ActionSet)
}

type ShardsIntoComponent struct {
	Backup *store.Backup
	Part   string
}

func (f ShardsIntoComponent) String() string {
	return fmt.Sprintf("Backup %s holds %d shards, and %s is no sharding, so it has no place for them all.", f.Backup.Name, f.Backup.Shards,
		f.Part)
}

type OtherShardsUnknown struct {
	Backup *store.Backup
	Part   string
}

func (f OtherShardsUnknown) String() string {
	return fmt.Sprintf("Backup %s holds fewer shards than %s has, and berth does not know what KubeBlocks before 1.0 gives the others.",
		f.Backup.Name, f.Part)
}

type BackupHasNoShards struct {
	Backup *store.Backup
	Part   string
}

func (f BackupHasNoShards) String() string {
	return fmt.Sprintf("Backup %s holds no shards, so each shard of %s would start empty.", f.Backup.Name, f.Part)
}

type OtherShardsEmpty struct {
	Backup *store.Backup
	Shards int
	Part   string
}

func (f OtherShardsEmpty) String() string {
	return fmt.Sprintf("Backup %s holds %s, so the other shards of %s start empty.", f.Backup.Name, model.Count(f.Shards, "shard"), f.Part)
}

type BackupOfOtherEngine struct {
	Backup            *store.Backup
	Was, Part, Engine string
}

func (f BackupOfOtherEngine) String() string {
	return fmt.Sprintf("Backup %s is of %s, and the component %s runs %s.", f.Backup.Name, f.Was, f.Part, f.Engine)
}

type BackupOfOtherVersion struct {
	Backup             *store.Backup
	Was, Part, Version string
}

func (f BackupOfOtherVersion) String() string {
	return fmt.Sprintf("Backup %s holds the files of version %s, and the component %s would run %s, which may not start on them.",
		f.Backup.Name, f.Was, f.Part, f.Version)
}

type GiveServiceVersion struct{ Version string }

func (f GiveServiceVersion) String() string {
	return fmt.Sprintf("Give it the serviceVersion %s.", f.Version)
}

type TemplateClassIgnored struct{ Template, Volume string }

func (f TemplateClassIgnored) String() string {
	return fmt.Sprintf("The instance template %s gives the volume %s another StorageClass, but KubeBlocks restores it with that of the "+
		"component.", f.Template, f.Volume)
}

type OfflineNotFilled struct {
	Pods   []string
	Backup *store.Backup
}

func (f OfflineNotFilled) String() string {
	return fmt.Sprintf("KubeBlocks fills volumes without regard to offlineInstances, so %s would start without the data of Backup %s.",
		model.List(f.Pods), f.Backup.Name)
}

type TakeOfflineOut struct{ Part string }

func (f TakeOfflineOut) String() string {
	return fmt.Sprintf("Take offlineInstances out of %s.", f.Part)
}
