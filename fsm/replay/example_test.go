package replay_test

import (
	"fmt"
	"os"

	"github.com/berth/berth/fsm/replay"
)

// printer stands in for a test's *testing.T.
type printer struct{}

func (printer) Helper() {}

func (printer) Errorf(format string, args ...any) { fmt.Printf(format, args...) }

// A log from `berth replay --cut` becomes a test in one line.
func ExampleCheck() {
	t, update := printer{}, false
	replay.Check(t, "testdata/addon.jsonl", "testdata/addon.txt", update)
	// Output:
}

func ExampleTranscript() {
	log, err := os.Open("testdata/addon.jsonl")
	if err != nil {
		panic(err)
	}
	defer log.Close()
	if err := replay.Transcript(os.Stdout, log); err != nil {
		panic(err)
	}
	// Output:
	// +0s Job kb-system/install-redis-addon
	//   -> Blocked pod=install-redis-addon-x
	//   finding InheritedControllerRule on Addon redis
	//   Bind Pod kb-system/install-redis-addon-x uid=uid-install-redis-addon-x node=n1 attempt=1
	// +1s Job kb-system/install-redis-addon
	//   write PodBound on Addon redis
	//   Blocked -> Placing pod=install-redis-addon-x
	// +2s Job kb-system/install-redis-addon
	//   Placing -> Scheduled pod=install-redis-addon-x node=n1
	//   recovery Repaired on Addon redis
	// +3s Job kb-system/install-redis-addon
	//   Scheduled -> Running pod=install-redis-addon-x node=n1
	// +4s Job kb-system/install-redis-addon
	//   Running -> Done pod=install-redis-addon-x node=n1
}
