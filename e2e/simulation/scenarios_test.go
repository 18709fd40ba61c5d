package simulation

// control is how a scenario ends without berth.
type control int

const (
	alwaysBroken control = iota
	// racy: KubeBlocks's own race, or the scheduler's choice, decides.
	racy
	neverBroken
)

type scenario struct {
	name    string
	build   func(*world) goal
	control control
}

var scenarios = []scenario{
	{"addon: inherited rule", addonInherited, alwaysBroken},
	{"addon: competing for room", addonsCompeting, alwaysBroken},
	{"addon: missing toleration", addonUntolerated, alwaysBroken},
	{"addon: a user's rule", addonUsersRule, alwaysBroken},
	{"addon: a node turns unfit", addonCrowdedOut, alwaysBroken},
	{"addon: healthy", addonHealthy, neverBroken},
	{"repository pre-check", repoPreCheck, alwaysBroken},

	{"restore: one replica", restoreOneReplica, alwaysBroken},
	{"restore: siblings on one node", restoreSiblings, alwaysBroken},
	{"restore: siblings in one zone", restoreZonal, alwaysBroken},
	{"restore: siblings spread", restoreSpread, alwaysBroken},
	{"restore: volumes would crowd", restoreCrowded, alwaysBroken},
	{"restore: no room to follow", restoreWithoutRoom, alwaysBroken},
	{"restore: Backup deleted", restoreLosesBackup, alwaysBroken},
	{"restore: starts late", restoreStartsLate, alwaysBroken},
	{"restore: partly run", restorePartlyRun, alwaysBroken},
	{"restore: completed", restoreCompleted, alwaysBroken},
	{"restore: no Job", restoreWithoutJobs, alwaysBroken},
	{"restore: components in order", restoreInOrder, alwaysBroken},
	{"restore: a later component would not fit", restoreLaterCrowded, alwaysBroken},
	{"restore: a user's rule", restoreUsersRule, alwaysBroken},
	{"restore: healthy", restoreHealthy, neverBroken},

	{"rebuild: pin cleared early", rebuildPinClearedEarly, racy},
	{"rebuild: pin overlooked", rebuildPinOverlooked, racy},
	{"rebuild: volume elsewhere", rebuildVolumeElsewhere, racy},
	{"rebuild: helper repelled", rebuildRepelled, alwaysBroken},
	{"rebuild: of the primary", rebuildPrimary, alwaysBroken},
	{"rebuild: of a crashed primary", rebuildCrashedPrimary, alwaysBroken},
	{"rebuild: no other copy", rebuildWithoutCopy, alwaysBroken},
	{"rebuild: from a Backup, or approved", rebuildVouchedFor, alwaysBroken},
	{"rebuild: the peer goes down", rebuildLosesPeer, alwaysBroken},
	{"rebuild: misplaced, with a peer down", rebuildMisplacedBesideDownPeer, racy},
	{"rebuild: of a healthy pod", rebuildOfHealthyPod, alwaysBroken},
	{"rebuild: turns midway", rebuildTurns, alwaysBroken},
	{"rebuild: target fills midway", rebuildTargetFills, alwaysBroken},
	{"rebuild: target full", rebuildTargetFull, alwaysBroken},
	{"rebuild: hostname mismatch", rebuildMislabelled, alwaysBroken},
	{"rebuild: abandoned", rebuildAbandoned, alwaysBroken},
	{"rebuild: a person's pin", personsPin, alwaysBroken},
	{"rebuild: healthy", rebuildHealthy, neverBroken},
	{"rebuild: healthy, after an aborted one", rebuildAgain, neverBroken},

	{"pods of an outdated template", outdatedPods, alwaysBroken},
	{"replica: its node is unfit", replicaOnUnfitNode, alwaysBroken},
	{"replica: its node is gone", replicaOnLostNode, alwaysBroken},

	{"recovery: gone for good", recoveryGoneForGood, alwaysBroken},
	{"recovery: the node returns", recoveryNodeReturns, alwaysBroken},
	{"recovery: roles change", recoveryRolesChange, alwaysBroken},
	{"recovery: no other copy", recoveryWithoutCopy, alwaysBroken},
	{"recovery: not a lost disk", recoveryOfNoLoss, alwaysBroken},
	{"recovery: several nodes go", recoverySeveralNodes, alwaysBroken},
	{"recovery: the Cluster is busy", recoveryClusterBusy, alwaysBroken},
	{"recovery: the request fails or is deleted", recoveryRequestLost, alwaysBroken},

	{"move: healthy, under writes", moveHealthy, alwaysBroken},
	{"move: a slow copy", moveSlowCopy, alwaysBroken},
	{"move: the primary's machine dies", movePrimaryDies, alwaysBroken},
	{"move: a sync from Git", moveSynced, alwaysBroken},
	{"move: promoted midway", movePromoted, alwaysBroken},
	{"move: two at once", moveTwoAtOnce, alwaysBroken},
	{"move: killed or interrupted", moveKilled, alwaysBroken},
	{"move: the target is cordoned", moveTargetCordoned, alwaysBroken},
	{"move: the daemon gets there first", moveAfterRecovery, alwaysBroken},
	{"move: the engine shows no copy", moveUnproven, alwaysBroken},

	{"drain: nodes are replaced", drainReplacesNodes, alwaysBroken},
	{"drain: most nodes are cordoned", drainBlueGreen, alwaysBroken},
	{"drain: the drainer forces its way", drainForces, alwaysBroken},
	{"drain: nodes are rebooted", drainReboots, alwaysBroken},
	{"drain: called off", drainEnds, alwaysBroken},
	{"drain: no target", drainWithoutTarget, alwaysBroken},
}

func scenarioOf(seed uint64) scenario { return scenarios[seed%uint64(len(scenarios))] }

// simulate runs one seed to its end.
func simulate(seed uint64, o options) *world {
	return simulateRound(scenarioOf(seed).build, seed, int(seed/uint64(len(scenarios))), o)
}

// simulateRound lets a test keep a run that once failed, however the list of scenarios changes.
func simulateRound(build func(*world) goal, seed uint64, round int, o options) *world {
	w := newWorld(seed, o)
	w.round, w.webhook = round, hasWebhook(round) && !o.control
	w.goal = build(w)
	w.checkRenameWasAllowed()
	if !o.control {
		w.deployBerth()
	}
	if w.run(); w.failure == nil && !o.control {
		w.checkEnding()
	}
	for _, p := range w.processes {
		p.stop()
	}
	return w
}
