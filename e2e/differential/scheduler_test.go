package differential

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/process"
)

// schedulerConfig keeps the default filters. Preemption is off, since it would withdraw the nominations.
const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 2000, burst: 4000}
leaderElection: {leaderElect: false}
percentageOfNodesToScore: 100
profiles:
- plugins: {postFilter: {disabled: [{name: "*"}]}}
extenders:
- {urlPrefix: %q, filterVerb: filter, nodeCacheCapable: true, httpTimeout: 2m}
`

type pair struct{ pod, node string }

// recorder is a scheduler extender. It hears which nodes passed every filter and rejects them all, so no pod is
// bound, and no question changes the answer to another.
type recorder struct {
	mutex    sync.Mutex
	feasible map[pair]bool
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var question struct {
		Pod       metav1.PartialObjectMetadata
		NodeNames []string
	}
	if err := json.NewDecoder(request.Body).Decode(&question); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, node := range question.NodeNames {
		r.feasible[pair{question.Pod.Name, node}] = true
	}
	_, _ = fmt.Fprint(w, `{"NodeNames": []}`) // The scheduler reports a broken reply on the pod.
}

// askScheduler creates the probes and returns where each fits. It starts a scheduler of its own, whose caches then
// hold this cluster whole and nothing of the one before.
func askScheduler(t *testing.T, cp *controlplane.ControlPlane, c *cluster) map[pair]bool {
	answers := &recorder{feasible: map[pair]bool{}}
	extender := httptest.NewServer(answers)
	defer extender.Close()

	program, err := exec.LookPath("kube-scheduler")
	require.NoError(t, err, "`make test` installs it")
	config := filepath.Join(cp.Dir, "differential.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, schedulerConfig, cp.Kubeconfig, extender.URL), 0o600))
	scheduler, err := process.Start(filepath.Join(cp.Dir, "kube-scheduler.log"), nil, program, "--config="+config, "--secure-port=0")
	require.NoError(t, err)
	defer scheduler.Kill()

	awaitVerdicts(t, cp, scheduler) // on the nominees, which shows that it has read the cluster
	for _, pod := range c.probes {
		createPod(t, cp.Client, pod)
	}
	awaitVerdicts(t, cp, scheduler)
	return answers.feasible
}

func awaitVerdicts(t *testing.T, cp *controlplane.ControlPlane, scheduler *process.Process) {
	var waiting []string
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		if scheduler.Exited() {
			return false, fmt.Errorf("kube-scheduler exited with code %d", scheduler.ExitCode())
		}
		unbound, err := cp.Client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName="})
		if err != nil {
			return false, err
		}
		waiting = nil
		for _, pod := range unbound.Items {
			if awaitsVerdict(pod) {
				waiting = append(waiting, pod.Name)
			}
		}
		return len(waiting) == 0, nil
	})
	require.NoError(t, err, "no verdict on %v; the scheduler's log ends:\n%s", waiting, scheduler.Tail(10))
}

func awaitsVerdict(pod corev1.Pod) bool {
	return !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable
	})
}
