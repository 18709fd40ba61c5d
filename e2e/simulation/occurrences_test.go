package simulation

// occurrence is something that some seeds must show, or the simulation is not testing what it claims to.
type occurrence string

var (
	// occurrences lists them all; windows are those that berth's design admits, and that are counted instead of failed.
	occurrences, windows []occurrence

	managerStalled   = fault("a controller stalls")
	informerStalled  = fault("an informer stalls")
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
	sameSecond       = fault("the old pod is from the same second as the request")

	podRetried         = fault("a Job's pod fails and is retried")
	provisioningFailed = fault("the provisioner gives up on a node")
	roomTaken          = fault("another pod comes for the same room")
	staleRestoreRemade = fault("a Restore is made again from an outdated Component")
	restoreStartedLate = fault("a blocked Restore starts while berth is repairing it")
	pinClearedEarly    = fault("the old pod clears the pin")
	pinOverlooked      = fault("a pod is made from a cache that lacks its pin")
	pinOverwritten     = fault("an unguarded patch overwrites the pins")
	oldPodRecreated    = fault("the old pod is made again before the hand-over")
	helperRaceLost     = fault("KubeBlocks makes the helper again first")
	oldPodRecovered    = fault("the old pod recovers or is promoted midway")
	requestAborted     = fault("a request is aborted")
	requestDeleted     = fault("a request is deleted")
	personPinned       = fault("a person has a pin of their own")

	restoreStartedUnseen = window("a Restore starts between the live read and its delete")
	boundUnseen          = window("a database pod is bound between the live read and the rewrite")
	roomTakenUnseen      = window("the scheduler takes the room between the live read and a Binding")
	guardTurnedUnseen    = window("the old pod or the request changes between the live read and a helper's write")
	startUnreported      = window("a deleted pod had started, and its kubelet had yet to say so")
	startedMisplaced     = window("a misplaced pod starts before berth can replace it")
	attemptsSpent        = window("injected setbacks use up the attempts")
	requestUnseen        = window("a request is deleted, and this berth neither saw nor recorded its pin")
)

func fault(text string) occurrence {
	occurrences = append(occurrences, occurrence(text))
	return occurrence(text)
}

func window(text string) occurrence {
	windows = append(windows, occurrence(text))
	return occurrence(text)
}
