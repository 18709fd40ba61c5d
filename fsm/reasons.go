package fsm

import "github.com/berth/berth/fsm/internal/model"

// Causes.
const (
	ControllerRule     = model.ControllerRule
	MissingToleration  = model.MissingToleration
	InheritedSelector  = model.InheritedSelector
	StaleSelector      = model.StaleSelector
	SiblingDeadlock    = model.SiblingDeadlock
	WaitingForSibling  = model.WaitingForSibling
	DataNotRestored    = model.DataNotRestored
	RestoreFailed      = model.RestoreFailed
	RestoreUnreadable  = model.RestoreUnreadable
	PopulatorDeadlock  = model.PopulatorDeadlock
	RepelledByOldPod   = model.RepelledByOldPod
	TargetUnfit        = model.TargetUnfit
	HostnameMismatch   = model.HostnameMismatch
	PinLost            = model.PinLost
	PinLeftBehind      = model.PinLeftBehind
	PinAbandoned       = model.PinAbandoned
	PinUnclaimed       = model.PinUnclaimed
	PinMalformed       = model.PinMalformed
	PinUnsupported     = model.PinUnsupported
	PinMisnamed        = model.PinMisnamed
	WrongNode          = model.WrongNode
	HandOverStalled    = model.HandOverStalled
	HelperFailed       = model.HelperFailed
	OldPodRemains      = model.OldPodRemains
	OutdatedPod        = model.OutdatedPod
	PolicyNotApplied   = model.PolicyNotApplied
	SnapshotElsewhere  = model.SnapshotElsewhere
	SchedulerDisagrees = model.SchedulerDisagrees
	Preempting         = model.Preempting
	FactsMissing       = model.FactsMissing
	InternalError      = model.InternalError
)

// Refusals.
const (
	RepairDisabled      = model.RepairDisabled
	Ignored             = model.Ignored
	AttemptsExhausted   = model.AttemptsExhausted
	LedgerUnreadable    = model.LedgerUnreadable
	RateLimited         = model.RateLimited
	OtherScheduler      = model.OtherScheduler
	ProvisioningFailed  = model.ProvisioningFailed
	HarmfulIfLate       = model.HarmfulIfLate
	OriginUnproven      = model.OriginUnproven
	RestoreStarted      = model.RestoreStarted
	WouldRollPods       = model.WouldRollPods
	RestoreWouldNotFit  = model.RestoreWouldNotFit
	DatabaseWouldNotFit = model.DatabaseWouldNotFit
	HoldsPrimaryRole    = model.HoldsPrimaryRole
	InstanceHealthy     = model.InstanceHealthy
	NeedsApproval       = model.NeedsApproval
	RepairStalled       = model.RepairStalled
	RequestDeleted      = model.RequestDeleted
	NodeUnreachable     = model.NodeUnreachable
	UpdateHeld          = model.UpdateHeld
	DisruptionBudget    = model.DisruptionBudget
	NoOtherCopy         = model.NoOtherCopy
	ReplicaUnavailable  = model.ReplicaUnavailable
	ProofTooLarge       = model.ProofTooLarge
	ClusterBusy         = model.ClusterBusy
	RecoveryFailed      = model.RecoveryFailed
	TooManyNodesGone    = model.TooManyNodesGone
)

// Writes.
const (
	ClaimNodeSelected = model.ClaimNodeSelected
	PodBound          = model.PodBound
	TolerationAdded   = model.TolerationAdded
	PolicyRewritten   = model.PolicyRewritten
	RestoreReplaced   = model.RestoreReplaced
	PinWritten        = model.PinWritten
	PinReleased       = model.PinReleased
	PodReplaced       = model.PodReplaced
	HelperReplaced    = model.HelperReplaced
	PodEvicted        = model.PodEvicted
	RequestCreated    = model.RequestCreated
	DryRun            = model.DryRun
	RepairFailed      = model.RepairFailed
	Repaired          = model.Repaired
)
