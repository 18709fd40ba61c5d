package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (b *bench) mostPods() int { return b.sized(150_000, 600) }

const residentLimit = 300 * mebibyte

var listModes = []struct {
	name    string
	streams bool
}{{"streaming lists", true}, {"paged lists", false}}

func (b *bench) heap() []row {
	s := b.newSource(b.mostPods())
	defer s.Close()
	plain := b.startPlainInformer(s.kubeconfig)
	defer plain.Kill()
	baseline := plain.liveHeap()
	plain.Kill()

	var peaks []row
	var largest float64
	for _, mode := range listModes {
		s.locked(func() { s.streams = mode.streams })
		berth := s.serve([]string{exactHeap})
		defer berth.Kill()
		first, steady := berth.peakHeap(0), s.settledHeap(berth)
		mark := len(berth.Log())
		s.relist(berth)
		s.settledHeap(berth)
		peaks = append(peaks,
			bounded(2, "Peak live heap in the first sync, "+mode.name, memory, max(first, steady), steady, "steady"),
			bounded(2, "Peak live heap in a relist, "+mode.name, memory, berth.peakHeap(mark), steady, "steady"))
		largest = max(largest, steady)
		berth.Kill()
	}
	return append([]row{bounded(1.0/8, text("Live heap at %d pods", s.fleet.pods), memory, largest, baseline, "plain informer")}, peaks...)
}

// firstSync runs both programs as they are shipped, so it also tells what memory a container needs.
func (b *bench) firstSync() (rows []row) {
	s := b.newSource(b.mostPods())
	defer s.Close()
	for _, mode := range listModes {
		s.locked(func() { s.streams = mode.streams })
		baseline := b.startPlainInformer(s.kubeconfig).timeToSync()
		berth := s.serve(nil)
		defer berth.Kill()
		s.settledHeap(berth)
		steady := berth.resident()
		s.relist(berth)
		resident := peakResidentRow("in the first sync and a relist, "+mode.name, berth, steady)
		sync := text("Time to first sync at %d pods, %s", s.fleet.pods, mode.name)
		rows = append(rows, resident, bounded(1.2, sync, duration, berth.timeToSync(), baseline, "plain informer"))
	}
	return rows
}

// replaced ages the daemon in the way that costs most: replicas go one by one, far apart, and so share the least.
func (b *bench) replaced() []row {
	s := b.newSource(b.mostPods())
	defer s.Close()
	s.locked(func() { s.streams = false })
	berth := s.serve(nil)
	defer berth.Kill()
	s.churn(s.fleet.pods * eventsPerReplacement)
	s.drain(berth)
	steady := berth.resident()
	s.relist(berth)
	return []row{peakResidentRow("while every pod is replaced, and in a paged relist after that", berth, steady)}
}

func peakResidentRow(when string, berth *subject, steady float64) row {
	peak := berth.peakResident()
	r := compare("Peak resident memory "+when, memory, peak, steady, "steady")
	r.target, r.verdict = "≤ "+memory(residentLimit), judge(peak <= residentLimit)
	return r
}

// eventCost blocks its operations for want of room, so that each pod that leaves is a reason to look at them again.
// The two sizes take turns, since the speed of a shared machine drifts by more than the target allows.
func (b *bench) eventCost() []row {
	const turns = 24
	blocked, many, few := b.sized(100, 3), b.mostPods(), b.mostPods()/10
	large, small := b.newSource(many), b.newSource(few)
	defer large.Close()
	defer small.Close()
	berths, seconds := map[*source]*subject{}, map[*source]float64{}
	for _, s := range []*source{large, small} {
		for i := range blocked {
			s.begin(newOversizedInstall(fmt.Sprint("addon-", i)))
		}
		berth := s.serve(nil)
		defer berth.Kill()
		berth.await("it follows every install", func() bool { return berth.operations() == blocked })
		s.settledHeap(berth)
		berths[s], seconds[s] = berth, -berth.cpuSeconds()
	}
	sent := map[*source]int{}
	for range turns {
		for _, s := range []*source{large, small} {
			sent[s] += s.churn(b.sized(240_000, 1200) / turns)
			s.drain(berths[s])
		}
	}
	cost := func(s *source) float64 { return (seconds[s] + berths[s].cpuSeconds()) / float64(sent[s]) }
	return []row{bounded(1.2, text("Processor time for an unrelated pod event at %d pods, %d operations blocked", many, blocked),
		duration, cost(large), cost(small), text("at %d pods", few))}
}

// irrelevantChanges reads the event log, which holds every change that reaches the store.
func (b *bench) irrelevantChanges() []row {
	const events = 600
	writes := func(send func(*source)) int {
		s := b.newSource(events)
		defer s.Close()
		log := filepath.Join(must(os.MkdirTemp(b.dir, "")), "events.jsonl")
		berth := s.serve(nil, "--event-log", log)
		defer berth.Kill()
		send(s)
		s.drain(berth)
		berth.Terminate(patience)
		records := strings.Split(string(must(os.ReadFile(log))), "\n")
		return count(records, func(record string) bool { return strings.Contains(record, `"name":"service-`) }) - s.fleet.pods
	}
	irrelevant, mixed := writes(func(s *source) { s.murmur(events) }), writes(func(s *source) { s.churn(events) })
	return []row{{
		measure: text("Store writes for %d changes to nothing that is kept", events), figure: text("%d", irrelevant),
		baseline: text("%d, for as many events of a rollout", mixed), target: "0", verdict: judge(irrelevant == 0 && mixed > 0), counted: true,
	}}
}
