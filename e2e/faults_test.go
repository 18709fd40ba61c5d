package e2e_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
)

// TestRepairsSurviveFaults puts each repair through each ordeal. One is picked with -run 'Faults/repin/kills'.
func TestRepairsSurviveFaults(t *testing.T) {
	t.Parallel()
	for _, repair := range repairCases {
		t.Run(repair.name, func(t *testing.T) {
			t.Parallel()
			reporter := &relay{t}
			l := lab.New(reporter, repair.options())
			l.Machines.SetAttachDelay(0)
			if repair.prepare != nil {
				repair.prepare(l)
			}
			for _, ordeal := range ordeals {
				passed := t.Run(ordeal.name, func(t *testing.T) {
					reporter.handTo(t)
					r := &trial{t: t, l: l, repair: repair, jammed: repair.jam(t, l, ordeal.name), due: map[string][]fault{}}
					r.b = l.PrepareBerth("--max-attempts", "50", "--log-level", "debug")
					ordeal.plan(r)
					r.run()
				})
				if !passed {
					return // What it left stuck would draw the next one's faults.
				}
			}
		})
	}
}

var ordeals = []struct {
	name string
	plan func(*trial)
}{
	{"kills", planKills},
	{"errors", planErrors},
	{"expiry", planExpiry},
	{"user", planUser},
	{"restart", planRestart},
}

// planKills sends SIGKILL before and after each write.
func planKills(r *trial) {
	kill := func(proxy.Request) int {
		r.b.Kill()
		r.then(r.b.Start)
		return proxy.Drop
	}
	// After a kill, an attempt that goes on from a written pin is counted in a patch of its own.
	for _, write := range append([]string{writeLedger}, r.repair.writes...) {
		r.due[write] = []fault{{"a kill before", false, kill}, {"a kill after", true, kill}}
	}
}

// planErrors has each write meet a real conflict and each kind of refusal, and then be made with its answer lost.
func planErrors(r *trial) {
	answer := func(status int, applied bool) fault {
		return fault{fmt.Sprintf("the answer %d (applied: %t) to", status, applied), applied, func(proxy.Request) int { return status }}
	}
	edit := fault{"an edit before", false, func(write proxy.Request) int {
		r.annotate(write, "example.com/edited", new(write.Time.String()))
		r.mustBeRejected(write)
		return proxy.Pass
	}}
	for _, write := range r.writes() {
		r.due[write] = []fault{
			edit, answer(http.StatusConflict, false), answer(http.StatusTooManyRequests, false),
			answer(http.StatusInternalServerError, false), answer(http.StatusInternalServerError, true),
		}
	}
	// No answer to this one is retried: each costs a whole attempt, after a pause that doubles.
	if _, creates := r.due[writeCreatePod]; creates {
		r.due[writeCreatePod] = []fault{answer(http.StatusTooManyRequests, false), answer(http.StatusInternalServerError, true)}
	}
}

// planExpiry expires every watch just before the first write, so that berth can see its effect only by listing again.
func planExpiry(r *trial) {
	r.due[r.repair.writes[0]] = []fault{{"expired watches before", false, func(proxy.Request) int {
		var expired sync.Map
		r.b.Proxy.Before(func(request proxy.Request) int {
			if request.Verb != "watch" {
				return proxy.Pass
			}
			if _, already := expired.LoadOrStore(request.Resource, true); already {
				return proxy.Pass
			}
			return http.StatusGone
		})
		r.b.Proxy.DropWatches()
		return proxy.Pass
	}}}
	r.finally = append(r.finally, func() {
		r.l.Eventually("the watch of pods has expired and begun anew", func() bool {
			watches := podWatches(r.b)
			gone := slices.IndexFunc(watches, func(watch proxy.Request) bool { return watch.Status == http.StatusGone })
			return gone >= 0 && slices.ContainsFunc(watches[gone:], proxy.Request.Accepted)
		})
		// An operation that berth had lost sight of would stay open.
		r.l.Eventually("berth has seen the operation end", func() bool { return openOperations(r.b) == 0 })
	})
}

// planUser has a person opt out once the attempt is counted and opt in again, and then delete what berth is about to write.
func planUser(r *trial) {
	r.due[r.writes()[0]] = []fault{{"an opt-out after", true, func(write proxy.Request) int {
		r.annotate(write, "berth/ignore", new("true"))
		r.then(func() {
			r.l.WaitEvent(r.subject, "Ignored")
			require.Empty(r.t, r.b.Proxy.Requests(func(q proxy.Request) bool { return q.IsRepair() && q.Time.After(write.Time) }))
			r.annotate(write, "berth/ignore", nil)
		})
		return proxy.Pass
	}}}
	last := slices.DeleteFunc(r.writes(), func(write string) bool { return write == writeCreatePod })
	r.due[last[len(last)-1]] = []fault{{"a deletion before", false, func(write proxy.Request) int {
		r.deleteTarget(write)
		r.mustBeRejected(write)
		return proxy.Pass
	}}}
}

// planRestart kills the API server when it has made the first write and not yet said so.
func planRestart(r *trial) {
	r.b.MayBeForbidden = true // A server that has just started knows no role yet.
	r.due[r.repair.writes[0]] = []fault{{"a restart of the API server after", true, func(proxy.Request) int {
		r.l.StopAPIServer()
		// A scheduler whose verdict on a pod was lost with the server gives it again only after five minutes.
		r.l.StopScheduler()
		// The real manager's cache may come back seconds late, and it then makes the stuck object again from the old spec.
		// berth rightly repairs that one too, which the count of writes cannot tell from a repeat. The simulation has that case.
		if r.l.Real {
			r.l.StopKubeBlocks()
		}
		r.then(func() {
			require.NoError(r.t, r.l.StartAPIServer(r.t.Context()))
			require.NoError(r.t, r.l.StartScheduler())
			if r.l.Real {
				r.l.StartKubeBlocks()
			}
		})
		return proxy.Drop
	}}}
	r.finally = append(r.finally, func() {
		r.l.Eventually("berth has seen the operation end", func() bool { return openOperations(r.b) == 0 })
	})
}
