package main

import (
	"os"
	"runtime/debug"
)

// The heap grows by this share of what is live before Go collects garbage. A daemon is sized by its memory, and a replay
// is waited for.
const (
	daemonGCPercent = 20
	replayGCPercent = 400
)

// collectGarbageAt leaves the choice to GOGC where that is set.
func collectGarbageAt(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}
