package simulation

const (
	standingFile = "fsm/internal/copies/standing.go"
	watchersFile = "fsm/internal/copies/watchers.go"
	prepareFile  = "fsm/internal/move/prepare.go"
	handoverFile = "fsm/internal/move/handover.go"
	replaceFile  = "fsm/internal/move/replace.go"
	spareFile    = "fsm/internal/move/spare.go"
)

// moveMutants has one for each guard of a move. Where two guards cover each other, entries of one name take out both.
var moveMutants = []mutant{
	{
		name: "take a replica that answers for a copy", scenario: "move: the engine shows no copy", caughtBy: copyKept,
		file: standingFile, inserts: map[string]string{"func (e *DatabaseEngine) whyNoCopy(": "if r.Answered() { return nil }"},
	},
	{
		name: "take no answer for yes", scenario: "move: the engine shows no copy", caughtBy: copyKept,
		file: standingFile, inserts: map[string]string{"func (e *DatabaseEngine) whyNoCopy(": "if !r.Answered() { return nil }"},
	},
	{
		name: "overlook a standby's lag", scenario: "move: the engine shows no copy", caughtBy: copyKept,
		file: standingFile, inserts: map[string]string{"func (e *DatabaseEngine) whyNoCopy(": "r.Position = primary.Position"},
	},
	{
		name: "overlook a rival primary", scenario: "move: the engine shows no copy", caughtBy: copyKept, file: standingFile,
		inserts: map[string]string{"primaries := lists.Filter(s.Replicas": `
			primaries = lists.Filter(primaries, func(r Replica) bool { return kubeblocks.Role(r.Pod) == "primary" })`},
	},
	{
		name: "go on without the Sentinels", scenario: "move: the engine shows no copy", caughtBy: copyKept,
		file: watchersFile, inserts: map[string]string{"func (s *Standing) hearWatchers(": "return nil"},
	},
	{
		name: "move one of two with no spare", scenario: "move: healthy", caughtBy: copyKept,
		file: "fsm/internal/relocate/planner.go", inserts: map[string]string{"func copiesNeeded(": "return 1"},
	},
	{
		name: "give up a volume before the spare is a copy", scenario: "move: a slow copy", caughtBy: copyKept,
		file: prepareFile, inserts: map[string]string{"func (m *mover) awaitCopies(": "return step{}"},
	},
	{
		name: "remove the spare before the new replica is a copy", scenario: "move: a slow copy", caughtBy: copyKept,
		file: replaceFile, inserts: map[string]string{"name, own := m.record.Pod": "own.Copy = true"},
	},
	{
		name: "remove the spare before the new replica is a copy",
		file: spareFile, inserts: map[string]string{"needed := min(2, int(r.Found.Replicas))": "return removal"},
	},
	{
		name: "leave an empty replica free to be promoted", scenario: "move: a slow copy", caughtBy: rowsKept,
		file: "fsm/internal/move/bars.go", inserts: map[string]string{"func (m *mover) isUnproven(": "return false"},
	},
	{
		name: "give up on a copy that is getting on", scenario: "move: a slow copy", caughtBy: reportedTruly,
		file: "fsm/internal/copies/headway.go", inserts: map[string]string{"func (s *Standing) Headway(": "return nil, false"},
	},
	{
		name: "wipe a replica that may yet be promoted", scenario: "move: promoted", caughtBy: primaryKept,
		file: watchersFile, inserts: map[string]string{"func (s *Standing) CannotBePromoted(": "return !r.Primary"},
	},
	{
		name: "move the primary with no handover", scenario: "move: healthy", caughtBy: primaryKept,
		file: handoverFile, inserts: map[string]string{"func (m *mover) passRoleFrom(": "return step{}"},
	},
	{
		name: "move the primary with no handover",
		file: watchersFile, inserts: map[string]string{"func (s *Standing) CannotBePromoted(": "if r.Primary { return true }"},
	},
	{
		name: "hand over while the Sentinels may choose another", scenario: "move: healthy", caughtBy: rowsKept,
		file: handoverFile, inserts: map[string]string{"func (m *mover) handOver(": "rivals = nil"},
	},
	{
		name: "leave the handover to KubeBlocks", scenario: "move: healthy", caughtBy: rowsKept,
		file: "fsm/internal/copies/group.go", inserts: map[string]string{"func (g Group) HandOver(": "return nil"},
	},
	{
		name: "take a lease that another holds", scenario: "move: two at once", caughtBy: oneMove, file: "fsm/internal/move/mover.go",
		inserts: map[string]string{"renewed := func(r *store.Move)": `
			if !m.isHolder() && order != nil { return m.planOf(m.note(model.TakeUpMove, renewed)), true }`},
	},
	{
		name: "keep to a cordoned target", scenario: "move: the target is cordoned", caughtBy: provenFirst,
		file: prepareFile, inserts: map[string]string{"func (m *mover) checkTarget(": "return step{}"},
	},
	{
		name: "leave a request armed", scenario: "move: the target is cordoned", caughtBy: leftAsFound,
		file: replaceFile, inserts: map[string]string{"func (m *mover) endRequest(": "return step{}"},
	},
	{
		name: "let the only copy go with its claim", scenario: "move: healthy", caughtBy: copyKept,
		file: spareFile, inserts: map[string]string{
			"func (m *mover) guardSpare(": "return nil", "func (m *mover) awaitSpareRetained(": "return step{}",
		},
	},
	{
		name: "leave the only copy on a released volume", scenario: "move: a sync", caughtBy: rowsKept, file: "fsm/internal/move/reinstate.go",
		inserts: map[string]string{"func (m *mover) reserveSpareVolumes(": "return step{}"},
	},
	{
		name: "count on a webhook that is not there", scenario: "move: a sync", caughtBy: copyKept,
		file: spareFile, inserts: map[string]string{"func (m *mover) addSpare(": "m.record = m.record.Clone(); m.record.Kept = true"},
	},
	{
		name: "let a sync undo a move", scenario: "move: a sync", caughtBy: getsPrevented,
		file: "fsm/internal/admission/size.go", inserts: map[string]string{"func (r *reviewer) keepMove(": "return"},
	},
	{
		name: "leave the spare's volume", scenario: "move: healthy", caughtBy: leftAsFound,
		file: spareFile, inserts: map[string]string{"func (m *mover) releaseVolumes(": "return step{}"},
	},
	{
		name: "leave the spare with the Sentinels", scenario: "move: healthy", caughtBy: leftAsFound,
		file: watchersFile, inserts: map[string]string{"func (s *Standing) Forget(": "return nil, true"},
	},
	{
		name: "leave a new replica with the old primary", scenario: "move: the primary's machine dies", caughtBy: neverStranded,
		file: watchersFile, inserts: map[string]string{"func (s *Standing) Redirect(": "return nil"},
	},
}

var drainMutants = []mutant{
	{
		name: "hold no pod but the first", scenario: "drain: nodes are replaced", caughtBy: evictionHeld,
		file: "fsm/internal/drain/budget.go", inserts: map[string]string{"slices.Sort(names)": "names = names[:1]"},
	},
	{
		name: "let a replica on its node's own disk be evicted", scenario: "drain: nodes are replaced", caughtBy: evictionHeld,
		file: "fsm/internal/relocate/drain.go", inserts: map[string]string{"func OnOwnDisk(": "return false"},
	},
	{
		name: "release the primary", scenario: "drain: nodes are rebooted", caughtBy: evictionHeld, file: "fsm/internal/relocate/drain.go",
		inserts: map[string]string{"func (p *Planner) ForDrain(": "return nil, nil", "func StopUnproven(": "return nil"},
	},
}
