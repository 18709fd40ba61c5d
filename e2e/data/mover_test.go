//go:build data

package data

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/process"
)

const annotationMove = "berth/move"

// record is as much of annotationMove as tells the steps apart.
type record struct {
	Pod, To, Spare, GivenUp  string
	Renewed                  int64
	SpareAdded, TakenOffline bool
	Bars                     map[string]string
	Filled                   []types.UID
}

// sight is what can be seen of a move from outside.
type sight struct {
	old    *corev1.Pod
	record record
	// grown is whether the spec has more replicas than the manifest.
	grown bool
	// uids has the newest pod of each name.
	uids     map[string]types.UID
	requests []kb.OpsSpec
	// output is that of the newest run.
	output func() string
}

type step struct {
	name    string
	reached func(*sight) bool
}

func (s *sight) filled(pod string) bool { return slices.Contains(s.record.Filled, s.uids[pod]) }
func (s *sight) replaced() bool         { return s.uids[s.old.Name] != s.old.UID }

var (
	recorded    = step{"recorded", func(s *sight) bool { return s.record.Pod != "" }}
	spareAdded  = step{"spare-added", func(s *sight) bool { return s.grown }}
	spareFilled = step{"spare-filled", func(s *sight) bool { return s.filled(s.record.Spare) }}
	handover    = step{"handover", func(s *sight) bool { return strings.Contains(s.output(), "Handing over") }}
	barred      = step{"barred", func(s *sight) bool { _, is := s.record.Bars[s.old.Name]; return is }}
	offline     = step{"offline", func(s *sight) bool { return s.record.TakenOffline }}
	online      = step{"online", (*sight).replaced}
	refilled    = step{"replacement-filled", func(s *sight) bool { return s.replaced() && s.filled(s.old.Name) }}
	spareGone   = step{"spare-removed", func(s *sight) bool { return refilled.reached(s) && !s.record.SpareAdded }}
	givenUp     = step{"given-up", func(s *sight) bool { return s.record.GivenUp != "" }}
	leaseEnded  = step{"lease-ended", func(s *sight) bool { return time.Since(time.Unix(s.record.Renewed, 0)) > 20*time.Second }}
	// requested is a step only of a move in place.
	requested = step{"requested", func(s *sight) bool { return len(s.requests) > 0 }}
)

// startBerth runs the program until the test ends, and prints its output if the test fails.
func startBerth(t *testing.T, args ...string) *process.Process {
	t.Helper()
	began := time.Now()
	p, err := process.Start(filepath.Join(t.TempDir(), "berth.log"), nil, program, args...)
	require.NoError(t, err)
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("at %s, berth %s (exit %d):\n%s", began.Format(time.TimeOnly), strings.Join(args, " "), p.ExitCode(), p.Tail(60))
		}
	})
	return p
}

func startDaemon(t *testing.T, args ...string) {
	t.Helper()
	p := startBerth(t, append([]string{"run", "--listen=", "--log-format=text"}, args...)...)
	t.Cleanup(func() { assert.False(t, p.Exited(), "the daemon has exited") })
}

// mover is `berth move` for one pod, through any number of runs.
type mover struct {
	d     *database
	flags []string
	run   *process.Process

	mutex sync.Mutex
	sight
}

// mover watches for the move of a pod, and does not start it.
func (d *database) mover(t *testing.T, pod *corev1.Pod, flags ...string) *mover {
	t.Helper()
	m := &mover{d: d, flags: flags, sight: sight{old: pod, uids: map[string]types.UID{}}}
	m.output = func() string { return m.run.Log() }
	follow(t, kb.Clusters, d.namespace, func(cluster *kb.Cluster) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.record, m.grown = record{}, int(cluster.Spec.ComponentSpecs[0].Replicas) > d.replicas
		_ = json.Unmarshal([]byte(cluster.Annotations[annotationMove]), &m.record) // No annotation is no move.
	})
	follow(t, kube.Pods, d.namespace, func(pod *corev1.Pod) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.uids[pod.Name] = pod.UID
	})
	follow(t, kb.OpsRequests, d.namespace, func(request *kb.OpsRequest) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		if request.Spec.Type == kb.OpsRebuild && !request.Ended() {
			m.requests = append(m.requests, request.Spec)
		}
	})
	return m
}

func (m *mover) start(t *testing.T) *mover {
	t.Helper()
	m.run = startBerth(t, append([]string{"move", "pod/" + m.old.Name, "-n", m.d.namespace, "--yes"}, m.flags...)...)
	return m
}

func (m *mover) at(s step) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return s.reached(&m.sight)
}

// target is the node that the move is bound for, if it has said so.
func (m *mover) target() string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.record.To == "" && len(m.requests) > 0 {
		return m.requests[0].RebuildFrom[0].Instances[0].TargetNodeName
	}
	return m.record.To
}

// reaches waits for a step. It is false if berth exits first, so that no trial passes without having struck.
func (m *mover) reaches(s step, limit time.Duration) bool {
	return soon(limit, func() bool { return m.run.Exited() || m.at(s) }) && !m.run.Exited()
}

func (m *mover) await(t *testing.T, s step) {
	t.Helper()
	require.True(t, m.reaches(s, patience), "the move did not come to the step %s", s.name)
	if s.name == handover.name {
		awaitPause(t, m.d)
	}
	t.Logf("%s: at the step %s", time.Now().Format(time.TimeOnly), s.name)
}

// awaitPause returns inside a handover that has been announced: when a database has stopped acknowledging writes.
func awaitPause(t *testing.T, databases ...*database) {
	t.Helper()
	require.True(t, soon(time.Minute, func() bool {
		return slices.ContainsFunc(databases, func(d *database) bool { return time.Since(d.lastWrite()) > 4*writeInterval })
	}), "the handover never held up a write")
}

func (m *mover) freeze() { m.run.Signal(syscall.SIGSTOP) }
func (m *mover) thaw()   { m.run.Signal(syscall.SIGCONT) }

func (m *mover) exitCode(t *testing.T) int {
	t.Helper()
	require.True(t, soon(patience, m.run.Exited), "berth has not exited")
	return m.run.ExitCode()
}

// arrive requires berth to report success, and the replica to be a copy by then.
func (m *mover) arrive(t *testing.T) {
	t.Helper()
	if !assert.Zero(t, m.exitCode(t), "berth's exit code") {
		return
	}
	for _, pod := range m.d.pods(t) {
		if pod.UID != m.old.UID && pod.Name == m.old.Name {
			lacks := len(m.d.missing(t, pod, m.d.owed()[:firstRows]))
			assert.Zero(t, lacks, "first rows that %s lacks on arrival", pod.Name)
		}
	}
}

// move moves a pod under writes, lets meanwhile interfere, checks the outcome, and returns the longest pause of writes.
func (d *database) move(t *testing.T, pod *corev1.Pod, meanwhile func(*mover)) time.Duration {
	t.Helper()
	before, w := d.observe(t), d.write(t)
	m := d.mover(t, pod).start(t)
	if meanwhile != nil {
		meanwhile(m)
	}
	m.arrive(t)
	d.assertTidy(t)
	pause := w.stop(t)
	d.requireMoved(t, before, pod)
	return pause
}
