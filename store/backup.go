package store

// Backup is a KubeBlocks Backup.
type Backup struct {
	Meta
	Phase string `json:"phase,omitempty"`
	// Source is the Cluster that was backed up: the snapshot's name and namespace, else the Backup's label and namespace.
	Source Key `json:"source,omitzero"`
	// HasSnapshot is whether it carries a readable snapshot of that Cluster.
	HasSnapshot bool `json:"hasSnapshot,omitempty"`
	// Policies are the snapshot's.
	Policies []PlacedPolicy `json:"policies,omitempty"`
	// HasVolumes is whether its method names target volumes. Restoring such a Backup begins with a Restore that fills them.
	HasVolumes bool `json:"hasVolumes,omitempty"`
	// RepoClaim is the claim through which a mounted repository is read.
	RepoClaim string `json:"repoClaim,omitempty"`
	// Component is the component or sharding that was backed up, if the Backup names one.
	Component string `json:"component,omitempty"`
	// Schedule names the BackupSchedule that made it.
	Schedule string `json:"schedule,omitempty"`
	// Continuous marks a log archive, which KubeBlocks restores from in any phase.
	Continuous bool `json:"continuous,omitempty"`
	// Completed is when it ended.
	Completed Seconds  `json:"completed,omitempty"`
	Ledger    Ledger   `json:"ledger,omitzero"`
	Method    string   `json:"method,omitempty"`
	LastWord  LastWord `json:"lastWord,omitzero"`
	// Cluster is the snapshot, without its metadata and its Policies.
	Cluster *Cluster `json:"cluster,omitempty"`
	// Repo and ActionSet name its BackupRepo and the ActionSet of its method.
	Repo      string `json:"repo,omitempty"`
	ActionSet string `json:"actionSet,omitempty"`
	// Volumes names the claim templates whose volumes it holds, and VolumeSnapshots is whether it holds them as those.
	Volumes         []string `json:"volumes,omitempty"`
	VolumeSnapshots bool     `json:"volumeSnapshots,omitempty"`
	// Parent names the Backup without which an incremental or differential one cannot be restored.
	Parent string `json:"parent,omitempty"`
	// Shards is how many shards it holds; 0 for a component's.
	Shards int32 `json:"shards,omitempty"`
	// From and Until bound the time that its data covers.
	From  Seconds `json:"from,omitempty"`
	Until Seconds `json:"until,omitempty"`
	// Base is whether a log archive can be replayed on top of it: it is a full or an incremental one.
	Base bool `json:"base,omitempty"`
	// SourceUID tells its Source from other Clusters that had the same name.
	SourceUID string `json:"sourceUID,omitempty"`
	// Request names the OpsRequest that made it.
	Request   string  `json:"request,omitempty"`
	DeletedAt Seconds `json:"deletedAt,omitempty"`
}

// UnreadableTime stands for a point in time that is not written as KubeBlocks expects.
const UnreadableTime Seconds = -1

// Kind implements Fact.
func (*Backup) Kind() Kind { return KindBackup }

// BackupRepo is a KubeBlocks BackupRepo.
type BackupRepo struct {
	Meta
	Phase     string   `json:"phase,omitempty"`
	Ledger    Ledger   `json:"ledger,omitzero"`
	LastWord  LastWord `json:"lastWord,omitzero"`
	DeletedAt Seconds  `json:"deletedAt,omitempty"`
}

// Kind implements Fact.
func (*BackupRepo) Kind() Kind { return KindBackupRepo }

// Restore is a KubeBlocks Restore.
type Restore struct {
	Meta
	Labels Labels `json:"labels,omitempty"`
	Owner  *Owner `json:"owner,omitempty"`
	Phase  string `json:"phase,omitempty"`
	Backup Key    `json:"backup,omitzero"`
	// PointInTime is the moment to which it replays a log archive.
	PointInTime Seconds `json:"pointInTime,omitempty"`
	// PreparesData is whether it fills volumes. One that does not only acts on a running database.
	PreparesData bool `json:"preparesData,omitempty"`
	// Policy is prepareDataConfig.schedulingSpec.
	Policy Policy `json:"policy,omitzero"`
	// Serial is whether its Jobs run one after another.
	Serial bool `json:"serial,omitempty"`
	// Template is the instance template whose volumes it fills.
	Template string `json:"template,omitempty"`
	// Targets lists the claims that it fills, in one group for each Job.
	Targets [][]string `json:"targets,omitempty"`
	// Progressed is whether any prepareData action is Completed or Failed.
	Progressed bool `json:"progressed,omitempty"`
	// Completed is when it ended.
	Completed Seconds `json:"completed,omitempty"`
	// FailedJobs names the Jobs of its failed actions, in either stage. The Jobs themselves may have gone.
	FailedJobs []string `json:"failedJobs,omitempty"`
	LastWord   LastWord `json:"lastWord,omitzero"`
}

// Kind implements Fact.
func (*Restore) Kind() Kind { return KindRestore }
