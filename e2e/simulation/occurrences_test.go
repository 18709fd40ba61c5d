package simulation

// occurrence is something that some seeds must show, or the simulation is not testing what it claims to.
type occurrence string

var (
	// occurrences lists them all; windows are the races that berth cannot close, which are counted instead of failed.
	occurrences, windows []occurrence

	managerStalled   = fault("a controller stalls")
	informerStalled  = fault("an informer stalls")
	writeCalledOff   = fault("a write stalls past its deadline")
	executorStalled  = fault("an action stalls between two requests")
	reordered        = fault("a change overtakes an earlier one of another kind")
	stateDropped     = fault("an intermediate state is dropped")
	recreationMerged = fault("a delete and a create arrive as one update")
	writeFailed      = fault("a write fails")
	replyLost        = fault("a write is made and its reply lost")
	writeConflicted  = fault("a write meets a newer resourceVersion")
	proofWentStale   = fault("a live read overturns a proof")
	restarted        = fault("berth restarts")
	restartedMidway  = fault("berth restarts during an action")
	webhookDown      = fault("a webhook is down for a while")
	rightRevoked     = fault("a right is revoked for a while")
	writesThrottled  = fault("writes are throttled for a while")
	serverDown       = fault("connections are refused for a while")
	attemptRefunded  = fault("an attempt is taken back from the ledger")
	sameSecond       = fault("the old pod is from the same second as the request")

	podRetried         = fault("a Job's pod fails and is retried")
	provisioningFailed = fault("the provisioner gives up on a node")
	roomTaken          = fault("another pod comes for the same room")
	staleRestoreRemade = fault("a Restore is made again from an outdated Component")
	restoreStartedLate = fault("a blocked Restore starts while berth is repairing it")
	pinClearedEarly    = fault("the old pod clears the pin")
	pinOverlooked      = fault("a pod is made from a cache that lacks its pin")
	pinClearedAgain    = fault("a lagging cache clears the pin that berth wrote")
	deletedByHand      = fault("a person deletes the Job or the Restore, and it is made again")
	backupDeleted      = fault("the Backup is deleted midway")
	neighbourArrived   = fault("a pod that the user's rule avoids arrives midway")
	nodeCordoned       = fault("a node is cordoned midway")
	oldPodRecreated    = fault("the old pod is made again before the hand-over")
	helperRaceLost     = fault("KubeBlocks makes the helper again first")
	oldPodRecovered    = fault("the old pod recovers or is promoted midway")
	failedOver         = fault("a peer is promoted, and the old primary keeps its label")
	peerWentDown       = fault("a peer goes down midway")
	approvedByHand     = fault("a person approves a rebuild that has no other copy")
	requestAborted     = fault("a request is aborted")
	requestDeleted     = fault("a request is deleted")
	personPinned       = fault("a person has a pin of their own")

	uncordonFollowed   = fault("a person follows the advice to uncordon a node")
	tolerationFollowed = fault("a person follows the advice to add a toleration")
	rebuildFollowed    = fault("a person follows the advice to move a replica")

	restoreStartedUnseen = window("a Restore starts between the live read and its delete")
	boundUnseen          = window("a database pod is bound between the live read and the rewrite")
	scheduledUnseen      = window("the scheduler gives a node another pod that the live read before a Binding cannot show")
	guardTurnedUnseen    = window("the old pod, a peer, the request, the node, the Cluster or the Backup changes after the live read")
	startUnreported      = window("a deleted pod had started, and its kubelet had yet to say so")
	startedMisplaced     = window("a misplaced pod starts before berth can replace it")
	siblingEndedEarly    = window("a restore pod ends before its sibling is scheduled, which then makes its volume on that node")
	attemptsSpent        = window("injected setbacks use up the attempts")
	requestUnseen        = window("a request is deleted, and this berth neither saw nor recorded its pin")
	toldAnew             = window("a Job is made again, and the same refusal is told of the new one")
)

func fault(text string) occurrence {
	occurrences = append(occurrences, occurrence(text))
	return occurrence(text)
}

func window(text string) occurrence {
	windows = append(windows, occurrence(text))
	return occurrence(text)
}
