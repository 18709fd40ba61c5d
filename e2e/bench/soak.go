package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/berth/berth/e2e/internal/lab"
)

// live sends pod events, and among them installs that berth must repair. It returns when berth has done with all.
func (s *source) live(berth *subject, name string, events, installs int) (sent int) {
	const atOnce = 10
	var open []install
	for i := range installs {
		sent += s.churn(events*(i+1)/installs - sent)
		open = append(open, newInstall(fmt.Sprint(name, "-", i)))
		s.begin(open[len(open)-1])
		if len(open) > atOnce {
			s.finish(berth, open[0])
			open = open[1:]
		}
	}
	for _, in := range open {
		s.finish(berth, in)
	}
	berth.await("it has forgotten every install", func() bool { return berth.operations() == 0 })
	s.drain(berth)
	return sent
}

// soak uses a small cluster, beside which a small leak shows. The first lap fills the bounded caches.
func (b *bench) soak() []row {
	const laps = 5
	s := b.newSource(b.sized(3000, 60))
	defer s.Close()
	berth := s.serve([]string{exactHeap})
	defer berth.Kill()
	var heaps, goroutines []float64
	sent, installs := 0, b.sized(10_000, 5*laps)/laps
	for lap := range laps {
		sent += s.live(berth, fmt.Sprint("lap-", lap), b.sized(1_000_000, 300*laps)/laps, installs)
		heaps, goroutines = append(heaps, s.settledHeap(berth)), append(goroutines, berth.metric("go_goroutines"))
	}
	left := berth.operations()
	flat := func(measure string, unit func(float64) string, samples []float64) row {
		r := bounded(1.05, measure, unit, slices.Max(samples[1:]), samples[0], "after the first")
		var later []string
		for _, sample := range samples[1:] {
			later = append(later, unit(sample))
		}
		r.figure = strings.Join(later, ", ")
		return r
	}
	return []row{
		flat(text("Soak of %d pod events and %d operations: live heap after each later fifth", sent, laps*installs), memory, heaps),
		flat("Soak: goroutines", whole, goroutines),
		{
			measure:  "Soak: operations still followed",
			figure:   text("%d", left),
			baseline: text("%d, repaired", laps*installs),
			target:   "0",
			verdict:  judge(left == 0),
			counted:  true,
		},
	}
}

// replay times the command on a log that the daemon wrote, from start to exit.
func (b *bench) replay() []row {
	s := b.newSource(b.mostPods() / 10)
	defer s.Close()
	log := filepath.Join(b.dir, "events.jsonl")
	berth := s.serve(nil, "--event-log", log, "--event-log-max-size=1Gi")
	defer berth.Kill()
	s.live(berth, "addon", b.sized(150_000, 600), b.sized(100, 3))
	if dropped := berth.metric("berth_event_log_dropped_total"); dropped > 0 {
		check(fmt.Errorf("the event log lacks %.0f records", dropped))
	}
	berth.Terminate(patience)

	records := bytes.Count(must(os.ReadFile(log)), []byte("\n"))
	var rates []float64
	for range 3 {
		rates = append(rates, float64(records)/timed(func() {
			if output, err := exec.CommandContext(b.ctx, must(lab.Binary()), "replay", "--verify", log).CombinedOutput(); err != nil {
				check(fmt.Errorf("berth replay: %w\n%s", err, output[max(0, len(output)-2000):]))
			}
		}))
	}
	return []row{{
		measure: text("Replay of %d records, verified", records), figure: whole(median(rates)) + " a second",
		target: "≥ 100,000", verdict: judge(median(rates) >= 100_000),
	}}
}
