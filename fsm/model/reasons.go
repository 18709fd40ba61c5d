package model

// Reason is a stable code for a cause, a refusal or a write. It is the reason of the Event that tells of it.
// Where a plain scheduling constraint is the cause, the code is that of the placement.Reason.
type Reason string

// Causes.
const (
	ControllerRule     Reason = "InheritedControllerRule"
	MissingToleration  Reason = "MissingToleration"
	InheritedSelector  Reason = "InheritedSelector"
	StaleSelector      Reason = "StaleSelector"
	SiblingDeadlock    Reason = "SiblingDeadlock"
	WaitingForSibling  Reason = "WaitingForSibling"
	DataNotRestored    Reason = "DataNotRestored"
	RestoreFailed      Reason = "RestoreFailed"
	RestoreUnreadable  Reason = "RestoreAnnotationMalformed"
	PopulatorDeadlock  Reason = "PopulatorDeadlock"
	RepelledByOldPod   Reason = "RepelledByOldPod"
	TargetUnfit        Reason = "TargetUnfit"
	HostnameMismatch   Reason = "HostnameMismatch"
	PinLost            Reason = "PinLost"
	PinLeftBehind      Reason = "PinLeftBehind"
	PinAbandoned       Reason = "PinAbandoned"
	PinUnclaimed       Reason = "PinUnclaimed"
	PinMalformed       Reason = "PinMalformed"
	PinUnsupported     Reason = "PinUnsupported"
	PinMisnamed        Reason = "PinMisnamed"
	WrongNode          Reason = "StartedOnWrongNode"
	HandOverStalled    Reason = "HandOverStalled"
	HelperFailed       Reason = "HelperFailed"
	OldPodRemains      Reason = "OldPodRemains"
	OutdatedPod        Reason = "OutdatedPod"
	PolicyNotApplied   Reason = "PolicyNotApplied"
	SnapshotElsewhere  Reason = "SnapshotElsewhere"
	SchedulerDisagrees Reason = "SchedulerDisagrees"
	Preempting         Reason = "Preempting"
	FactsMissing       Reason = "FactsMissing"
	InternalError      Reason = "InternalError"
)

// Causes that do not lie in where a pod may run. berth explains these, and repairs none.
const (
	ImagePullFailed       Reason = "ImagePullFailed"
	ContainerNotCreated   Reason = "ContainerNotCreated"
	ContainerCrashing     Reason = "ContainerCrashing"
	VolumeNotMounted      Reason = "VolumeNotMounted"
	VolumeNotProvisioned  Reason = "VolumeNotProvisioned"
	PodNotCreated         Reason = "PodNotCreated"
	PodNotScheduled       Reason = "PodNotScheduled"
	PodNotStarting        Reason = "PodNotStarting"
	PodNotReady           Reason = "PodNotReady"
	PodFailed             Reason = "PodFailed"
	PodNotTerminating     Reason = "PodNotTerminating"
	NoPrimary             Reason = "NoPrimary"
	BackupUnusable        Reason = "BackupUnusable"
	RestoreHeldOpen       Reason = "RestoreHeldOpen"
	InstanceMissing       Reason = "InstanceMissing"
	Queued                Reason = "Queued"
	ExpansionFailed       Reason = "ExpansionFailed"
	RequestFailed         Reason = "RequestFailed"
	RequestStalled        Reason = "RequestStalled"
	DefinitionMissing     Reason = "DefinitionMissing"
	DefinitionUnavailable Reason = "DefinitionUnavailable"
	VersionMissing        Reason = "VersionMissing"
	OldAPIVersion         Reason = "OldAPIVersion"
	SpecRefused           Reason = "SpecRefused"
	ActionFailed          Reason = "LifecycleActionFailed"
	DeletionBlocked       Reason = "DeletionBlocked"
	AddonFailed           Reason = "AddonFailed"
	RepoFailed            Reason = "BackupRepoFailed"
	Unrecognised          Reason = "Unrecognised"
)

// Refusals.
const (
	RepairDisabled      Reason = "RepairDisabled"
	Ignored             Reason = "Ignored"
	AttemptsExhausted   Reason = "AttemptsExhausted"
	LedgerUnreadable    Reason = "LedgerUnreadable"
	RateLimited         Reason = "RateLimited"
	OtherScheduler      Reason = "OtherScheduler"
	ProvisioningFailed  Reason = "ProvisioningFailed"
	HarmfulIfLate       Reason = "HarmfulIfLate"
	OriginUnproven      Reason = "OriginUnproven"
	RestoreStarted      Reason = "RestoreStarted"
	WouldRollPods       Reason = "WouldRollPods"
	RestoreWouldNotFit  Reason = "RestoreWouldNotFit"
	DatabaseWouldNotFit Reason = "DatabaseWouldNotFit"
	HoldsPrimaryRole    Reason = "HoldsPrimaryRole"
	InstanceHealthy     Reason = "InstanceHealthy"
	NeedsApproval       Reason = "NeedsApproval"
	RepairStalled       Reason = "RepairStalled"
	RequestDeleted      Reason = "RequestDeleted"
	NodeUnreachable     Reason = "NodeUnreachable"
	UpdateHeld          Reason = "UpdateHeld"
	DisruptionBudget    Reason = "DisruptionBudget"
	NoOtherCopy         Reason = "NoOtherCopy"
	ReplicaUnavailable  Reason = "ReplicaUnavailable"
	ProofTooLarge       Reason = "ProofTooLarge"
	ClusterBusy         Reason = "ClusterBusy"
	RecoveryFailed      Reason = "RecoveryFailed"
	TooManyNodesGone    Reason = "TooManyNodesGone"
)

// Writes, and their end.
const (
	ClaimNodeSelected Reason = "ClaimNodeSelected"
	PodBound          Reason = "PodBound"
	TolerationAdded   Reason = "TolerationAdded"
	PolicyRewritten   Reason = "PolicyRewritten"
	RestoreReplaced   Reason = "RestoreReplaced"
	PinWritten        Reason = "PinWritten"
	PinReleased       Reason = "PinReleased"
	PodReplaced       Reason = "PodReplaced"
	HelperReplaced    Reason = "HelperReplaced"
	PodEvicted        Reason = "PodEvicted"
	RequestCreated    Reason = "RequestCreated"
	DryRun            Reason = "DryRun"
	RepairFailed      Reason = "RepairFailed"
	Repaired          Reason = "Repaired"
)

// The changes that admission makes.
const (
	PodPinned         Reason = "PodPinned"
	RuleWaived        Reason = "RuleWaived"
	HostnameCorrected Reason = "HostnameCorrected"
	SelectorsRenamed  Reason = "SelectorsRenamed"
	SelectorsKept     Reason = "SelectorsKept"
)

// What the drain of a leaving node would take.
const (
	LastCopyLeaving Reason = "LastCopyLeaving"
	MajorityLeaving Reason = "MajorityLeaving"
	PrimaryLeaving  Reason = "PrimaryLeaving"
)

// What an update of a Cluster would take away, and what admission keeps against it.
const (
	OfflineInstancesAtRisk Reason = "OfflineInstancesAtRisk"
	ReplicasRemoved        Reason = "ReplicasRemoved"
	OfflineInstancesKept   Reason = "OfflineInstancesKept"
	MoveKept               Reason = "MoveKept"
	MoveGuarded            Reason = "MoveGuarded"
)
