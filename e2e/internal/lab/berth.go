package lab

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/process"
	"github.com/berth/berth/e2e/internal/proxy"
)

// Berth is one `berth run`, with the chart's rights and no more.
// When the test ends it is stopped, and everything it did is audited.
type Berth struct {
	*process.Process
	// Proxy sees all of its requests.
	Proxy *proxy.Proxy
	// URL is where it serves health and metrics.
	URL string
	// MayBeForbidden excuses 403 answers, for a test that takes a right away.
	MayBeForbidden bool

	lab     *Lab
	name    string
	args    []string
	mayExit atomic.Bool

	mu       sync.Mutex
	breaches []string
}

// StartBerth starts `berth run` with extra flags, and waits until it is ready.
func (l *Lab) StartBerth(flags ...string) *Berth {
	l.t.Helper()
	b := l.PrepareBerth(flags...)
	b.Start()
	b.WaitReady()
	return b
}

// PrepareBerth makes a Berth that has not started, so that hooks can go on its proxy first.
func (l *Lab) PrepareBerth(flags ...string) *Berth {
	l.t.Helper()
	release := l.installChart(flags)
	account, err := l.ServiceAccountConfig(l.ctx(), BerthNamespace, release)
	l.must(err)
	front, err := proxy.Start(l.Config)
	l.must(err)
	address := l.FreeAddress()
	b := &Berth{Proxy: front, URL: "http://" + address, lab: l, name: fmt.Sprint("berth-", len(l.berths)+1)}
	l.berths = append(l.berths, b)
	l.t.Cleanup(b.finish)

	kubeconfig := filepath.Join(l.Dir, b.name+".kubeconfig")
	l.must(controlplane.WriteKubeconfig(kubeconfig, front.Config(account.BearerToken)))
	b.args = []string{"run", "--kubeconfig", kubeconfig, "--listen", address}
	if slices.Contains(flags, "--leader-elect") {
		b.args = append(b.args, "--leader-elect-namespace", BerthNamespace, "--leader-elect-lease", release)
	}
	b.args = append(b.args, flags...)
	front.Before(b.auditWrite)
	return b
}

// Start runs the process, also after Kill or Stop. The log and the proxy's record go on.
func (b *Berth) Start() {
	b.lab.t.Helper()
	binary, err := Binary()
	b.lab.must(err)
	started, err := process.Start(filepath.Join(b.lab.Dir, b.name+".log"), []string{exitAtOnce}, binary, b.args...)
	b.lab.must(err)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Process = started
	b.mayExit.Store(false)
}

func (b *Berth) WaitReady() {
	b.lab.t.Helper()
	b.lab.Eventually("berth is ready", func() bool {
		status, _ := b.Get("/readyz")
		return status == http.StatusOK
	})
}

// Get fetches a path such as /metrics. The status is 0 if there was no answer.
func (b *Berth) Get(path string) (status int, body string) {
	response, err := (&http.Client{Timeout: 10 * time.Second}).Get(b.URL + path)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(data)
}

// ExpectExit keeps the lab from failing the test when the process ends by itself.
func (b *Berth) ExpectExit() { b.mayExit.Store(true) }

// Kill sends SIGKILL. A proxy hook may call it.
func (b *Berth) Kill() {
	b.ExpectExit()
	b.current().Kill()
}

// Stop sends SIGTERM, and fails the test unless the exit is clean.
func (b *Berth) Stop() {
	b.lab.t.Helper()
	b.ExpectExit()
	if code := b.current().Terminate(time.Minute); code != 0 {
		b.lab.t.Errorf("berth exited with code %d, not 0 on SIGTERM", code)
	}
}

func (b *Berth) current() *process.Process {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.Process
}

func (b *Berth) died() bool {
	p := b.current()
	return p != nil && p.Exited() && !b.mayExit.Load()
}

// Repairs lists berth's writes other than to Events and Leases, whatever their outcome.
func (b *Berth) Repairs() []proxy.Request { return b.Proxy.Requests(proxy.Request.IsRepair) }

// Did lists the accepted requests for an action, such as "delete restores" or "create pods/binding".
func (b *Berth) Did(action string) []proxy.Request {
	return b.Proxy.Requests(func(r proxy.Request) bool { return r.Action() == action && r.Accepted() })
}

// Events lists berth's Events about an object, named as in "Cluster/new"; about all, for "".
func (l *Lab) Events(object string) []*corev1.Event {
	l.t.Helper()
	return slices.DeleteFunc(Of(l, kube.Events, metav1.NamespaceDefault).List(""), func(e *corev1.Event) bool {
		return e.Source.Component != "berth" || object != "" && object != e.InvolvedObject.Kind+"/"+e.InvolvedObject.Name
	})
}

// WaitEvent returns berth's Event about an object, named as in "Cluster/new", with a reason.
func (l *Lab) WaitEvent(object, reason string) *corev1.Event {
	l.t.Helper()
	return l.WaitEventSaying(object, reason, "")
}

// WaitEventSaying is WaitEvent for one of several Events with that reason.
func (l *Lab) WaitEventSaying(object, reason, words string) (event *corev1.Event) {
	l.t.Helper()
	wanted := func(e *corev1.Event) bool { return e.Reason == reason && strings.Contains(e.Message, words) }
	l.Eventually(strings.TrimSpace(fmt.Sprintf("%s has an Event %s %s", object, reason, words)), func() bool {
		events := l.Events(object)
		if i := slices.IndexFunc(events, wanted); i >= 0 {
			event = events[i]
		}
		return event != nil
	})
	return event
}

func (b *Berth) finish() {
	if b.Process != nil && !b.mayExit.Load() {
		b.Stop()
	}
	b.Kill()
	b.Proxy.Close()
	if b.Process != nil {
		b.audit()
	}
}

func (b *Berth) report() {
	if b.Process == nil {
		return
	}
	var writes strings.Builder
	for _, request := range b.Repairs() {
		fmt.Fprintf(&writes, "%s %s %.400s\n", request.Time.Format("15:04:05.000"), request, strings.TrimSpace(string(request.Body)))
	}
	b.lab.t.Logf("%s wrote:\n%s\nand its log ends:\n%s", b.name, &writes, b.Tail(100))
}
