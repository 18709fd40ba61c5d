package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/process"
)

// subject is a program under measurement, in a process of its own.
type subject struct {
	*process.Process
	bench         *bench
	name, address string
	// syncTime is the seconds from the start of its informers until it was ready.
	syncTime float64
}

// exactHeap stops the world for each collection, so that what it finds live includes no garbage made meanwhile.
const exactHeap = "GODEBUG=gcstoptheworld=1,gctrace=1"

func freeAddress() string { return process.Loopback(must(process.FreePort())) }

// start returns once the program answers on /readyz.
func (b *bench) start(name, address string, env []string, program string, args ...string) *subject {
	log := filepath.Join(b.dir, name+"-"+address+".log")
	s := &subject{Process: must(process.Start(log, env, program, args...)), bench: b, name: name, address: address}
	s.await("it is ready", func() bool {
		_, err := s.get("/readyz")
		return err == nil
	})
	ready := time.Now()
	for line := range strings.Lines(s.Log()) {
		var entry struct {
			Time time.Time
			Msg  string
		}
		if json.Unmarshal([]byte(line), &entry) == nil && entry.Msg == "starting" {
			s.syncTime = ready.Sub(entry.Time).Seconds()
		}
	}
	return s
}

// startBerth switches on admission and recovery, which are off by default.
func (b *bench) startBerth(kubeconfig string, env []string, flags ...string) *subject {
	address := freeAddress()
	args := []string{"run", "--kubeconfig", kubeconfig, "--listen", address, "--max-repairs-per-minute=0", "--recover-after=30m"}
	saveCertificate(b.dir)
	webhook := lab.Webhook{Address: freeAddress(), CertDir: b.dir}
	return b.start("berth", address, env, must(lab.Binary()), slices.Concat(args, webhook.Flags(flags...))...)
}

func (b *bench) startPlainInformer(kubeconfig string) *subject {
	address := freeAddress()
	return b.start("plain", address, []string{envPlain + "=" + address, "KUBECONFIG=" + kubeconfig}, must(os.Executable()))
}

func (s *subject) await(what string, holds func() bool) {
	s.bench.await(s.name+": "+what, func() bool {
		if s.Exited() {
			check(fmt.Errorf("%s exited before %s; its log ends:\n%s", s.name, what, s.Tail(10)))
		}
		return holds()
	})
}

// timeToSync stops the program, which has served its purpose.
func (s *subject) timeToSync() float64 {
	if s.Kill(); s.syncTime == 0 {
		check(fmt.Errorf(`%s did not log "starting"`, s.name))
	}
	return s.syncTime
}

func (s *subject) get(path string) (string, error) {
	request := must(http.NewRequestWithContext(s.bench.ctx, http.MethodGet, "http://"+s.address+path, nil))
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answers %s with %s", s.name, path, response.Status)
	}
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// metric returns the sum of a metric over its labels.
func (s *subject) metric(name string) (sum float64) {
	found := false
	for line := range strings.Lines(must(s.get("/metrics"))) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			value := strings.TrimSpace(line[strings.LastIndex(line, " "):])
			sum, found = sum+must(strconv.ParseFloat(value, 64)), true
		}
	}
	if !found {
		check(fmt.Errorf("%s has no metric %s", s.name, name))
	}
	return sum
}

func (s *subject) operations() int { return int(s.metric("berth_operations")) }

// liveHeap is what the last collection found live. The collector's next goal is that, plus GOGC percent.
func (s *subject) liveHeap() float64 {
	return s.metric("go_memstats_next_gc_bytes") / (1 + s.metric("go_gc_gogc_percent")/100)
}

var tracedHeap = regexp.MustCompile(`->\d+->(\d+) MB`)

// peakHeap is the most that any collection has found live since the log was of some length. It needs exactHeap.
func (s *subject) peakHeap(since int) (peak float64) {
	for _, match := range tracedHeap.FindAllStringSubmatch(s.Log()[since:], -1) {
		peak = max(peak, (must(strconv.ParseFloat(match[1], 64))+1)*mebibyte) // The trace rounds down.
	}
	if peak == 0 {
		check(fmt.Errorf("%s traced no collection", s.name))
	}
	return peak
}

func (s *subject) proc() procfs.Proc { return must(procfs.NewProc(s.PID())) }

func (s *subject) resident() float64 { return float64(must(s.proc().NewStatus()).VmRSS) }

// residentData leaves out the program's own file, of which the kernel drops and reloads some MiB at any time.
func (s *subject) residentData() float64 { return float64(must(s.proc().NewStatus()).RssAnon) }

func (s *subject) peakResident() float64 { return float64(must(s.proc().NewStatus()).VmHWM) }

func (s *subject) cpuSeconds() float64 { return must(s.proc().Stat()).CPUTime() }

// rest returns once the program has used next to no processor time for a second.
func (s *subject) rest() {
	s.await("it rests", func() bool {
		before := s.cpuSeconds()
		time.Sleep(time.Second)
		return s.cpuSeconds()-before < 0.05
	})
}
