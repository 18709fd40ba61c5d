// Command demo shows three KubeBlocks faults on a local cluster, and berth repairing and then preventing them.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"github.com/berth/berth/e2e/internal/lab"
)

func main() {
	eventLog := flag.String("event-log", "", "record berth's event log to this `file`, for berth replay")
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "demo: unexpected argument %q\n", flag.Arg(0))
		os.Exit(2)
	}
	var berthFlags []string
	if *eventLog != "" {
		berthFlags = []string{"--event-log", *eventLog}
	}
	os.Exit(run(berthFlags))
}

func run(berthFlags []string) (exitCode int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	defer lab.RemoveBinary()

	s := &stage{ctx: ctx}
	s.play(func() { story(s, berthFlags) })
	for _, cleanup := range slices.Backward(s.cleanups) {
		s.play(cleanup)
	}
	switch {
	case ctx.Err() != nil:
		fmt.Println("\nInterrupted. The local cluster is gone.")
		return 130
	case s.failed:
		return 1
	}
	fmt.Println("\nThe local cluster is gone.")
	return 0
}

// stage is to the demo what testing.T is to a scenario.
type stage struct {
	ctx      context.Context
	cleanups []func()
	failed   bool
}

// play gives Fatalf a goroutine to end.
func (s *stage) play(scene func()) {
	var done sync.WaitGroup
	done.Go(scene)
	done.Wait()
}

func (s *stage) Helper()                  {}
func (s *stage) Context() context.Context { return s.ctx }
func (s *stage) Cleanup(f func())         { s.cleanups = append(s.cleanups, f) }
func (s *stage) Failed() bool             { return s.failed }

func (s *stage) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

// Errorf ignores what follows from an interrupt, so that no logs are kept for it.
func (s *stage) Errorf(format string, args ...any) {
	if s.ctx.Err() == nil {
		s.failed = true
		s.Logf("demo: "+format, args...)
	}
}

func (s *stage) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}
