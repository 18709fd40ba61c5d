package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/proxy"
)

// relay lets one lab report to whichever subtest has it.
type relay struct{ *testing.T }

func (r *relay) handTo(t *testing.T) {
	parent := r.T
	t.Cleanup(func() { r.T = parent })
	r.T = t
}

// fault strikes while a write is held in the proxy, and returns what berth is told.
type fault struct {
	name string
	// applied is whether it waits for a write that the server has accepted.
	applied bool
	strike  func(write proxy.Request) int
}

// trial is one repair under one ordeal. Faults strike on the test's goroutine.
type trial struct {
	t      *testing.T
	l      *lab.Lab
	b      *lab.Berth
	repair repairCase
	jammed

	mu sync.Mutex
	// due holds, for each write, the faults that have yet to strike it.
	due map[string][]fault
	// next runs once the held write is answered, and finally once the operation has ended.
	next, finally []func()
	racesLost     int
}

// writes are those of an attempt that nothing disturbs.
func (r *trial) writes() []string {
	if r.repair.writes[0] == writePins {
		return slices.Clone(r.repair.writes)
	}
	return append([]string{writeLedger}, r.repair.writes...)
}

func (r *trial) then(do func()) { r.next = append(r.next, do) }

func writeOf(request proxy.Request) string {
	if request.Verb == "patch" && bytes.Contains(request.Body, []byte(`"berth/repairs"`)) &&
		!bytes.Contains(request.Body, []byte(kb.AnnotationPins)) {
		return writeLedger
	}
	return request.Action()
}

func (r *trial) run() {
	strikes := make(chan func())
	r.b.Proxy.Before(r.hold(false, strikes))
	r.b.Proxy.After(r.hold(true, strikes))
	r.b.Start()
	r.l.Eventually(r.subject+" has ended well", func() bool {
		select {
		case strike := <-strikes:
			strike()
			for _, do := range r.next {
				do()
			}
			r.next = nil
			return false
		default:
			r.spareThePause()
			return r.ended()
		}
	})
	// The operation can end on a write whose answer is still held.
	r.l.Eventually("every fault has struck", func() bool {
		select {
		case strike := <-strikes:
			strike()
		default:
		}
		return r.allStruck()
	})
	for _, do := range slices.Concat(r.next, r.finally) {
		do()
	}
	if r.check != nil {
		r.check()
	}
	r.b.WaitReady()
	r.b.Stop()
	r.assertNothingRepeated()
}

// spareThePause restarts berth if KubeBlocks has beaten it to making a helper again. The pause doubles with each
// such loss, and on top of the injected failures a run of them would outlast the test.
func (r *trial) spareThePause() {
	lost := r.b.Proxy.Requests(func(q proxy.Request) bool { return q.Action() == writeCreatePod && q.Status == http.StatusConflict })
	if len(lost) > r.racesLost {
		r.racesLost = len(lost)
		r.t.Log("KubeBlocks made the helper first")
		r.b.Kill()
		r.b.Start()
	}
}

func (r *trial) hold(applied bool, strikes chan<- func()) proxy.Hook {
	return func(write proxy.Request) int {
		f, found := r.peek(write, applied)
		if !found {
			return proxy.Pass
		}
		answer := make(chan int, 1)
		strike := func() {
			defer close(answer)
			r.t.Logf("%s %s", f.name, writeOf(write))
			r.pop(write)
			answer <- f.strike(write)
		}
		select {
		case strikes <- strike:
			return <-answer
		case <-r.t.Context().Done():
			return proxy.Drop
		}
	}
}

func (r *trial) peek(write proxy.Request, applied bool) (fault, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	due := r.due[writeOf(write)]
	if len(due) == 0 || due[0].applied != applied || applied && !write.Accepted() {
		return fault{}, false
	}
	return due[0], true
}

func (r *trial) pop(write proxy.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.due[writeOf(write)] = r.due[writeOf(write)][1:]
}

func (r *trial) allStruck() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(slices.Concat(slices.Collect(maps.Values(r.due))...)) == 0
}

// assertNothingRepeated wants each write made once at most, and each count in the ledger too.
func (r *trial) assertNothingRepeated() {
	made := map[string]int{}
	for _, write := range r.b.Repairs() {
		if !write.Accepted() {
			continue
		}
		var body struct {
			Metadata      metav1.ObjectMeta
			Preconditions struct{ UID types.UID }
		}
		_ = json.Unmarshal(write.Body, &body) // A JSON patch is a list, and leaves it empty.
		switch what := writeOf(write); {
		case what == writeLedger:
			made[body.Metadata.Annotations["berth/repairs"]]++
		case r.l.Real && strings.HasPrefix(write.Name, "pre-check-") && (what == writeSelection || what == writeBinding):
			// The real manager may run a pre-check twice, and each run has a pod and a claim of its own.
			assert.NotEmpty(r.t, body.Metadata.UID, what)
			made[fmt.Sprint(what, " ", body.Metadata.UID)]++
		case !r.repair.startsOver:
			made[what]++
		case what == writeDeletePod:
			made[fmt.Sprint(what, " ", body.Preconditions.UID)]++
		}
	}
	require.NotEmpty(r.t, made)
	for what, times := range made {
		assert.Equal(r.t, 1, times, what)
	}
}

// mustBeRejected wants the server itself to turn down a write that is held now, for its precondition.
func (r *trial) mustBeRejected(write proxy.Request) {
	r.finally = append(r.finally, func() {
		answered := r.b.Proxy.Requests(func(q proxy.Request) bool { return q.IsRepair() && q.Time.Equal(write.Time) })
		require.Len(r.t, answered, 1)
		assert.Contains(r.t, []int{http.StatusConflict, http.StatusNotFound}, answered[0].Status, write.Action())
	})
}

func (r *trial) objectsOf(write proxy.Request) dynamic.ResourceInterface {
	return r.l.Dynamic.Resource(write.Resource).Namespace(write.Namespace)
}

// annotate sets an annotation on the target of a write, or with a nil value removes it.
func (r *trial) annotate(write proxy.Request, name string, value *string) {
	patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": {name: value}}})
	require.NoError(r.t, err)
	_, err = r.objectsOf(write).Patch(r.t.Context(), write.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	require.NoError(r.t, err)
}

// deleteTarget deletes the target of a write, and waits until it has gone. A Job's pod goes with its Job, which would
// otherwise count it as a failure.
func (r *trial) deleteTarget(write proxy.Request) {
	ctx, objects := r.t.Context(), r.objectsOf(write)
	target, err := objects.Get(ctx, write.Name, metav1.GetOptions{})
	require.NoError(r.t, err)
	if job := target.GetLabels()[batchv1.JobNameLabel]; job != "" {
		deleteJob(r.t, r.l, write.Namespace+"/"+job)
	} else {
		require.NoError(r.t, objects.Delete(ctx, write.Name, metav1.DeleteOptions{}))
	}
	r.l.Eventually(write.Name+" has gone", func() bool {
		now, err := objects.Get(ctx, write.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err) || err == nil && now.GetUID() != target.GetUID()
	})
}

// deleteJob deletes a Job and its pods, past KubeBlocks's finalizer.
func deleteJob(t *testing.T, l *lab.Lab, key string) {
	t.Helper()
	job := l.Jobs.Edit(key, func(job *batchv1.Job) { job.Finalizers = nil })
	background := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	require.NoError(t, l.Client.BatchV1().Jobs(job.Namespace).Delete(t.Context(), job.Name, background))
}

func podWatches(b *lab.Berth) []proxy.Request {
	return b.Proxy.Requests(func(r proxy.Request) bool { return r.Action() == "watch pods" })
}
