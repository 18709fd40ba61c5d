// Command bench measures berth against its targets, and prints the figures of docs/performance.md.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/berth/berth/e2e/internal/lab"
)

// A measure yields some rows of the table.
type measure struct {
	name string
	take func(*bench) []row
}

var measures = []measure{
	{"heap", (*bench).heap},
	{"sync", (*bench).firstSync},
	{"replaced", (*bench).replaced},
	{"events", (*bench).eventCost},
	{"no-op", (*bench).irrelevantChanges},
	{"diagnosis", (*bench).diagnosis},
	{"restores", (*bench).manyRestores},
	{"check", (*bench).checks},
	{"backups", (*bench).backupChecks},
	{"apiserver", (*bench).crowdedAPIServer},
	{"waiting", waitingPods(bound)},
	{"unbound", waitingPods(unbound)},
	{"refused", waitingPods(refused)},
	{"jobs", waitingPods(ofJobs)},
	{"largest", (*bench).largestAPIServer},
	{"reaction", (*bench).reaction},
	{"admission", (*bench).admission},
	{"shards", (*bench).shards},
	{"burst", (*bench).burst},
	{"idle", (*bench).idle},
	{"replay", (*bench).replay},
	{"soak", (*bench).soak},
}

func main() {
	becomePlainInformerIfAsked()
	becomeIdleWebhookIfAsked()
	var names []string
	for _, m := range measures {
		names = append(names, m.name)
	}
	only := flag.String("only", strings.Join(names, ","), "the `measures` to take")
	scale := flag.Float64("scale", 1, "multiply every size by this; the targets are for 1")
	flag.Parse()
	chosen := strings.Split(*only, ",")
	unknown := slices.IndexFunc(chosen, func(name string) bool { return !slices.Contains(names, name) })
	switch {
	case flag.NArg() > 0:
		usage("unexpected argument %q", flag.Arg(0))
	case unknown >= 0:
		usage("-only: %q is none of %s", chosen[unknown], strings.Join(names, ", "))
	case !(*scale > 0 && *scale <= 1):
		usage("-scale must be above 0 and at most 1")
	}
	os.Exit(run(chosen, *scale))
}

func usage(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "bench: "+format+"\n", args...)
	os.Exit(2)
}

// run fails only if a measure cannot be taken: a missed target is a result.
func run(chosen []string, scale float64) (exitCode int) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer lab.RemoveBinary()
	// berth is built as for its image. With cgo, the linker keeps unused code for plugins, which doubles the program.
	check(os.Setenv("CGO_ENABLED", "0"))

	fmt.Printf("%s, %s/%s, %d cores, scale %g\n\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), scale)
	fmt.Println("| Measure | berth | Baseline | Result | Target | Verdict |\n|---|---|---|---|---|---|")
	for _, m := range measures {
		if !slices.Contains(chosen, m.name) || ctx.Err() != nil {
			continue
		}
		start := time.Now()
		rows, err := m.run(ctx, scale)
		for _, r := range rows {
			fmt.Println(r)
		}
		if err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", m.name, err)
			exitCode = 1
		}
		fmt.Fprintf(os.Stderr, "(%s took %s)\n", m.name, time.Since(start).Round(time.Second))
	}
	return exitCode
}

// bench is what one measure works with. Its helpers stop the measure rather than return an error.
type bench struct {
	ctx   context.Context
	scale float64
	dir   string
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func (m measure) run(ctx context.Context, scale float64) (rows []row, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	b := &bench{ctx: ctx, scale: scale, dir: must(os.MkdirTemp("", "berth-bench-"))}
	defer os.RemoveAll(b.dir)
	return m.take(b), nil
}

// sized scales a size down, but not below the least that still means something.
func (b *bench) sized(full, least int) int { return max(int(float64(full)*b.scale), least) }

const patience = 5 * time.Minute

func (b *bench) await(what string, holds func() bool) {
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		check(b.ctx.Err())
		if time.Now().After(deadline) {
			check(fmt.Errorf("gave up waiting until %s", what))
		}
	}
}
