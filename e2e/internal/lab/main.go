package lab

import (
	"flag"
	"runtime"
	"runtime/debug"
	"strconv"
	"testing"

	"github.com/berth/berth/e2e/internal/controlplane"
)

const (
	// labsPerCore is above 1 because a scenario mostly waits. maxLabs bounds the memory, at about 0.7 GiB a lab.
	labsPerCore = 3
	maxLabs     = 12
	// gcPercent is high because the stand-in keeps little and makes much garbage.
	gcPercent = 400
)

// Main is the TestMain of a package that uses labs. It shares control planes, and raises the default of -parallel.
func Main(m *testing.M) {
	_ = flag.Set("test.parallel", strconv.Itoa(min(labsPerCore*runtime.NumCPU(), maxLabs))) // Run parses the flags after this.
	debug.SetGCPercent(gcPercent)
	pool = &controlplane.Pool{}
	defer pool.Close()
	defer RemoveBinary()
	m.Run()
}
