package metrics

import (
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
)

var (
	machines = fsm.Machines()

	writeReasons = []fsm.Reason{
		fsm.ClaimNodeSelected, fsm.PodBound, fsm.TolerationAdded, fsm.PolicyRewritten, fsm.RestoreReplaced,
		fsm.PinWritten, fsm.PinReleased, fsm.PodReplaced, fsm.HelperReplaced, fsm.PodEvicted, fsm.RequestCreated,
	}

	refusalReasons = []fsm.Reason{
		fsm.RepairDisabled, fsm.Ignored, fsm.AttemptsExhausted, fsm.LedgerUnreadable, fsm.RateLimited,
		fsm.OtherScheduler, fsm.ProvisioningFailed, fsm.HarmfulIfLate, fsm.OriginUnproven, fsm.RestoreStarted,
		fsm.WouldRollPods, fsm.RestoreWouldNotFit, fsm.DatabaseWouldNotFit, fsm.HoldsPrimaryRole,
		fsm.InstanceHealthy, fsm.NeedsApproval, fsm.NodeUnreachable, fsm.UpdateHeld, fsm.DisruptionBudget,
		fsm.RequestDeleted, fsm.RepairStalled, fsm.PinUnsupported, fsm.NoOtherCopy, fsm.ReplicaUnavailable, fsm.ProofTooLarge,
		fsm.ClusterBusy, fsm.RecoveryFailed, fsm.TooManyNodesGone,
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
