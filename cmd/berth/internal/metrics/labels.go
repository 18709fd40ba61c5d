package metrics

import (
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

var (
	machines = fsm.Machines()

	writeReasons = []model.Reason{
		model.ClaimNodeSelected, model.PodBound, model.TolerationAdded, model.PolicyRewritten, model.RestoreReplaced,
		model.PinWritten, model.PinReleased, model.PodReplaced, model.HelperReplaced, model.PodEvicted, model.RequestCreated,
		model.MoveBegun, model.MoveTakenUp, model.MoveEnded, model.SpareAdded, model.SpareRemoved, model.ReplicaOffline, model.ReplicaOnline,
		model.PromotionBarred, model.PromotionAllowed, model.RoleHandedOver, model.MembersCorrected, model.ReclaimPolicySet, model.RequestEnded,
		model.BackupCreated,
	}

	refusalReasons = []model.Reason{
		model.RepairDisabled, model.Ignored, model.AttemptsExhausted, model.LedgerUnreadable, model.RateLimited,
		model.OtherScheduler, model.ProvisioningFailed, model.HarmfulIfLate, model.OriginUnproven, model.RestoreStarted,
		model.WouldRollPods, model.RestoreWouldNotFit, model.DatabaseWouldNotFit, model.HoldsPrimaryRole,
		model.InstanceHealthy, model.NeedsApproval, model.NodeUnreachable, model.UpdateHeld, model.DisruptionBudget,
		model.RequestDeleted, model.RepairStalled, model.PinUnsupported, model.NoOtherCopy, model.ReplicaUnavailable, model.ProofTooLarge,
		model.ClusterBusy, model.RecoveryFailed, model.TooManyNodesGone, model.EngineUnknown, model.NotProven, model.VolumeWouldDiffer,
	}
)

// startAtZero creates the series ahead of their first count, which increase() would otherwise miss.
// Repairs are rare, so the first is often the only one.
func (m *Metrics) startAtZero() {
	for _, reason := range writeReasons {
		m.repairs.WithLabelValues(string(reason))
	}
	for _, reason := range refusalReasons {
		m.refusals.WithLabelValues(string(reason))
	}
	for _, machine := range machines {
		m.failures.WithLabelValues(string(machine))
		m.dryRuns.WithLabelValues(string(machine))
		m.timeToRepair.WithLabelValues(string(machine))
	}
	// Watches fail in runs, so one series is enough to give a graph its zero.
	m.watchErrors.WithLabelValues(string(store.KindPod))
}
