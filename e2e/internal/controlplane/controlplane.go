// Package controlplane runs a real Kubernetes control plane on loopback.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/e2e/internal/process"
)

const (
	startTimeout = 3 * time.Minute
	pollInterval = 200 * time.Millisecond
	startTries   = 3
)

// starting bounds the API servers that start at once. Each needs a core, and exits if its hooks take over a minute.
var starting = semaphore.NewWeighted(int64(runtime.NumCPU()))

// Options says what runs beside etcd and kube-apiserver.
type Options struct {
	Scheduler         bool
	ControllerManager bool
	// CRDs are files or folders, installed before the controller manager starts,
	// because its garbage collector looks for new kinds only twice a minute.
	CRDs []string
	// APIServerFlags come last, so they override the defaults.
	APIServerFlags []string
}

// ControlPlane is a running control plane with RBAC on and no nodes. Pods need no
// ServiceAccount, and a new Node gets no not-ready taint.
type ControlPlane struct {
	// Dir is for a test's own files, and has the logs of the scheduler and the controller manager.
	Dir string
	// Config, Kubeconfig (a path), Client, Dynamic and Metadata act as an administrator, with no rate limit.
	Config     *rest.Config
	Kubeconfig string
	Client     kubernetes.Interface
	Dynamic    dynamic.Interface
	Metadata   metadata.Interface

	// home holds etcd's data, the credentials and the other logs. It is Dir, or for a later test of a Pool holds it.
	home    string
	etcdURL string
	origin  origin

	apiServerFlags                                []string
	etcd, apiServer, scheduler, controllerManager *process.Process
}

// ForTest starts a control plane that stops with the test. A failed test keeps the logs.
func ForTest(t testing.TB, opts Options) *ControlPlane {
	t.Helper()
	cp, err := Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("control plane logs: %s", cp.Dir)
			cp.StopAndKeepLogs()
			return
		}
		cp.Stop()
	})
	return cp
}

// Start returns once the API server is ready. The context only bounds the start.
func Start(ctx context.Context, opts Options) (*ControlPlane, error) {
	dir, err := os.MkdirTemp("", "berth-e2e-")
	if err != nil {
		return nil, err
	}
	cp := &ControlPlane{Dir: dir, home: dir, Kubeconfig: filepath.Join(dir, "admin.kubeconfig")}
	if err := cp.start(ctx, opts); err != nil {
		cp.Stop() // The error quotes the log that matters.
		return nil, err
	}
	return cp, nil
}

func (cp *ControlPlane) start(ctx context.Context, opts Options) error {
	if err := cp.startEtcd(); err != nil {
		return err
	}
	port, err := process.FreePort()
	if err != nil {
		return err
	}
	if err := cp.writeCredentials("https://" + process.Loopback(port)); err != nil {
		return err
	}
	cp.apiServerFlags = append([]string{
		"--etcd-servers=" + cp.etcdURL,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		"--secure-port=" + strconv.Itoa(port),
		"--endpoint-reconciler-type=none",
		"--tls-cert-file=" + cp.path(servingCert),
		"--tls-private-key-file=" + cp.path(servingKey),
		"--token-auth-file=" + cp.path(tokens),
		"--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + cp.path(signingKey),
		"--service-account-signing-key-file=" + cp.path(signingKey),
		// The API server dials a webhook at its Service's address, which in any other range could be a stranger's.
		"--service-cluster-ip-range=127.96.0.0/16",
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
		"--enable-priority-and-fairness=false",
		"--profiling=false",
	}, opts.APIServerFlags...)
	if err := cp.StartAPIServer(ctx); err != nil {
		return err
	}
	if err := cp.InstallCRDs(ctx, opts.CRDs...); err != nil {
		return err
	}
	if opts.Scheduler {
		if err := cp.StartScheduler(); err != nil {
			return err
		}
	}
	if opts.ControllerManager {
		return cp.StartControllerManager()
	}
	return nil
}

func (cp *ControlPlane) startEtcd() (err error) {
	clientPort, clientErr := process.FreePort()
	peerPort, peerErr := process.FreePort()
	if err := errors.Join(clientErr, peerErr); err != nil {
		return err
	}
	client, peer := "http://"+process.Loopback(clientPort), "http://"+process.Loopback(peerPort)
	cp.etcdURL = client
	cp.etcd, err = run(cp.home, "etcd",
		"--data-dir="+cp.path("etcd"),
		"--listen-client-urls="+client, "--advertise-client-urls="+client,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer,
		"--heartbeat-interval=100", "--election-timeout=500",
		"--quota-backend-bytes=8589934592",
		"--unsafe-no-fsync")
	return err
}

// StartAPIServer starts the API server again after StopAPIServer, on the same port and data.
func (cp *ControlPlane) StartAPIServer(ctx context.Context) error {
	if err := starting.Acquire(ctx, 1); err != nil {
		return err
	}
	defer starting.Release(1)
	for try := 1; ; try++ {
		err := cp.startAPIServerOnce(ctx)
		// Only a hook that timed out, as on a starved machine, is worth another try.
		if err == nil || try == startTries || !cp.apiServer.ExitedWith(fatalExitCode) {
			return err
		}
	}
}

// fatalExitCode is how the API server ends when one of its hooks fails. A wrong flag or a taken port gives 1.
const fatalExitCode = 255

func (cp *ControlPlane) startAPIServerOnce(ctx context.Context) (err error) {
	if cp.apiServer, err = run(cp.home, "kube-apiserver", cp.apiServerFlags...); err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, true, func(ctx context.Context) (bool, error) {
		if err := cp.Err(); err != nil {
			return false, err
		}
		return cp.Client.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() == nil, nil
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("kube-apiserver did not become ready: %w\n%s", err, cp.apiServer.Tail(10))
	}
	return err
}

// StopAPIServer kills the API server, which breaks every watch.
func (cp *ControlPlane) StopAPIServer() {
	cp.apiServer.Kill()
	cp.apiServer = nil
}

// RestartAPIServer kills the API server and returns once a new one is ready.
func (cp *ControlPlane) RestartAPIServer(ctx context.Context) error {
	cp.StopAPIServer()
	return cp.StartAPIServer(ctx)
}

const schedulerConfig = `apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection: {kubeconfig: %q, qps: 2000, burst: 4000}
leaderElection: {leaderElect: false}
podInitialBackoffSeconds: 1
podMaxBackoffSeconds: 1
`

// StartScheduler starts kube-scheduler with the default profile and a short backoff.
func (cp *ControlPlane) StartScheduler() (err error) {
	config := cp.path("scheduler.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, schedulerConfig, cp.Kubeconfig), 0o600); err != nil {
		return err
	}
	cp.scheduler, err = run(cp.Dir, "kube-scheduler", "--config="+config, "--secure-port=0")
	return err
}

// StopScheduler kills kube-scheduler, which also makes it forget its cache.
func (cp *ControlPlane) StopScheduler() {
	cp.scheduler.Kill()
	cp.scheduler = nil
}

// StartControllerManager starts the controllers for Jobs, StatefulSets, volumes, budgets and garbage.
func (cp *ControlPlane) StartControllerManager() (err error) {
	cp.controllerManager, err = run(cp.Dir, "kube-controller-manager",
		"--kubeconfig="+cp.Kubeconfig,
		"--controllers=job,statefulset,garbagecollector,namespace,serviceaccount,disruption,ttl-after-finished,"+
			"persistentvolume-binder,pvc-protection,pv-protection,clusterrole-aggregation",
		"--pvclaimbinder-sync-period=1s",
		"--kube-api-qps=2000", "--kube-api-burst=4000",
		"--leader-elect=false", "--secure-port=0")
	return err
}

// Err names a program that has exited by itself, and quotes its last words.
func (cp *ControlPlane) Err() error {
	for _, p := range cp.processes() {
		if p != nil && p.Exited() {
			return fmt.Errorf("a control plane program exited with code %d; %s ends:\n%s",
				p.ExitCode(), filepath.Base(p.LogPath), p.Tail(10))
		}
	}
	return nil
}

// Stop kills every program and removes its files.
func (cp *ControlPlane) Stop() {
	cp.StopAndKeepLogs()
	_ = os.RemoveAll(cp.home)
}

// StopAndKeepLogs kills every program and removes only etcd's data.
func (cp *ControlPlane) StopAndKeepLogs() {
	for _, p := range cp.processes() {
		p.Kill()
	}
	_ = os.RemoveAll(cp.path("etcd"))
}

func (cp *ControlPlane) processes() []*process.Process {
	return []*process.Process{cp.controllerManager, cp.scheduler, cp.apiServer, cp.etcd}
}

func (cp *ControlPlane) path(name string) string { return filepath.Join(cp.home, name) }

func run(logDir, program string, args ...string) (*process.Process, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, fmt.Errorf("%s is not on PATH: use `make test` or `make demo`, which install it, "+
			"or install the conda-forge packages etcd and kubernetes-server", program)
	}
	// Trading memory for fewer collections shortens start-up.
	env := []string{"GOGC=300"}
	if testing.Testing() {
		// Tests run many of these side by side, where a second thread only spins in search of work.
		env = append(env, "GOMAXPROCS=1")
	}
	return process.Start(filepath.Join(logDir, program+".log"), env, path, args...)
}
