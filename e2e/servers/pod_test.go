package servers_test

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/process"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

const (
	// password needs quoting in a shell and in a URL.
	password = "s3cret $HOME;@*"

	refusedPassword = "it refused the password in its container's environment"
	notListening    = "its server is not accepting connections"

	// patience is long because MySQL can take minutes to make its files on a busy machine.
	patience = 5 * time.Minute
)

// TestMain runs all the tests side by side, since they mostly wait for the servers' timers.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "16") // Run parses the flags after this.
	m.Run()
}

// pod is one server, with the environment that its addon gives its container.
type pod struct {
	t      *testing.T
	dir    string
	port   string
	env    []string
	server *process.Process
}

// newPod has the programs that were installed with a server come first on PATH, as they do in its image.
func newPod(t *testing.T, programs string) *pod {
	t.Helper()
	dir, err := os.MkdirTemp("", "berth-pod-") // Another user could not enter t.TempDir.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := programs + string(filepath.ListSeparator) + os.Getenv("PATH")
	return &pod{t: t, dir: dir, port: freePort(t), env: []string{"PATH=" + path, "HOME=" + dir, "TMPDIR=" + dir}}
}

// folderOf returns where a program really is. A missing one fails the test.
func folderOf(t *testing.T, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	require.NoError(t, err, "`make tools` installs it")
	path, err = filepath.EvalSymlinks(path)
	require.NoError(t, err)
	return filepath.Dir(path)
}

func freePort(t *testing.T) string {
	t.Helper()
	port, err := process.FreePort()
	require.NoError(t, err)
	return strconv.Itoa(port)
}

func (p *pod) address() string { return "127.0.0.1:" + p.port }

func (p *pod) path(name string) string { return filepath.Join(p.dir, name) }

func (p *pod) write(name string, lines ...string) string {
	p.t.Helper()
	require.NoError(p.t, os.WriteFile(p.path(name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return p.path(name)
}

// writeCertificate saves one for 127.0.0.1 that is its own authority.
func (p *pod) writeCertificate(certificate, key string) (certificatePath, keyPath string) {
	p.t.Helper()
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	private, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	require.NoError(p.t, err)
	save := func(name, kind string, content []byte) string {
		return p.write(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})))
	}
	return save(certificate, "CERTIFICATE", lender.Certificate().Raw), save(key, "PRIVATE KEY", private)
}

// with returns the same pod with other values in its environment.
func (p *pod) with(env ...string) *pod {
	changed := *p
	changed.env = slices.Concat(p.env, env)
	return &changed
}

// command goes by the pod's PATH, and not by the test's.
func (p *pod) command(ctx context.Context, words ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", words...)
	cmd.Env, cmd.Dir, cmd.WaitDelay = p.env, p.dir, time.Second
	return cmd
}

// start runs a program until the test ends.
func (p *pod) start(cmd *exec.Cmd) *process.Process {
	p.t.Helper()
	started, err := process.StartCommand(p.path("log"), cmd)
	require.NoError(p.t, err)
	p.t.Cleanup(func() {
		started.Kill()
		if p.t.Failed() {
			p.t.Logf("the log of %s on port %s ends:\n%s", cmd.Args[1], p.port, started.Tail(25))
		}
	})
	return started
}

func (p *pod) serve(words ...string) {
	p.t.Helper()
	p.server = p.start(p.command(context.Background(), words...))
}

// try runs a client, and returns all that it printed.
func (p *pod) try(words ...string) (string, error) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	output, err := p.command(ctx, words...).CombinedOutput()
	return strings.TrimSpace(string(output)), err
}

func (p *pod) run(words ...string) string {
	p.t.Helper()
	output, err := p.try(words...)
	require.NoError(p.t, err, "%s: %s", words[0], output)
	return output
}

// exec runs one of berth's programs as pods/exec does, and like berth reads only its standard output.
func (p *pod) exec(program string, args ...string) (output string, succeeded bool) {
	ctx, cancel := context.WithTimeout(p.t.Context(), patience)
	defer cancel()
	require.Contains(p.t, fsm.Programs(), program)
	printed, err := p.command(ctx, fsm.CommandOf(model.Exec{Program: program, Args: args})...).Output()
	return string(printed), err == nil
}

// instruct returns berth's words for why a program failed, or "".
func (p *pod) instruct(program string, args ...string) (fault string) {
	if output, succeeded := p.exec(program, args...); !succeeded {
		return fsm.FaultOf(output)
	}
	return ""
}

// question is one of berth's, put to one pod.
type question struct {
	pod     *pod
	program string
	args    []string
}

func (p *pod) question(program string, args ...string) question { return question{p, program, args} }

func (q question) with(env ...string) question {
	return q.pod.with(env...).question(q.program, q.args...)
}

func (q question) ask() (answer model.Answer, output string) {
	output, _ = q.pod.exec(q.program, q.args...)
	answer = fsm.AnswerOf(model.Exec{Program: q.program, Args: q.args}, output)
	assert.NotContains(q.pod.t, show(answer), "s3cret", "an answer goes into the event log")
	return answer, output
}

// until asks until the answer is as described. A client that a busy machine has held up may time out, so even an
// answer that should come at once is waited for.
func (q question) until(described string, holds func(model.Answer) bool) model.Answer {
	q.pod.t.Helper()
	var answer model.Answer
	var output string
	if !eventually(q.pod.t, func() bool { answer, output = q.ask(); return holds(answer) }) {
		q.pod.t.Fatalf("%s never showed that %s. The last answer was %s, from:\n%s", q.program, described, show(answer), output)
	}
	return answer
}

// answer returns the first that is no fault.
func (q question) answer() model.Answer {
	q.pod.t.Helper()
	return q.until("it answers", func(a model.Answer) bool { return a.Fault == "" })
}

// requireFault wants an answer that holds nothing but a fault.
func (q question) requireFault(words string) {
	q.pod.t.Helper()
	answer := q.until(words, func(a model.Answer) bool { return a.Fault == words })
	assert.Equal(q.pod.t, model.Answer{Fault: words}, answer)
}

// reaches holds for the answer of a replica that has all that its primary had when that answered.
func reaches(primary model.Answer) func(model.Answer) bool {
	return func(a model.Answer) bool {
		return a.Following && !a.Primary && !a.Filling && a.History == primary.History && a.Position >= primary.Position
	}
}

// assertLags wants a replica that looks well, and lacks something that its primary has.
func assertLags(t *testing.T, primary, replica model.Answer) {
	t.Helper()
	assert.True(t, replica.Following, show(replica))
	assert.Equal(t, primary.History, replica.History)
	assert.Less(t, replica.Position, primary.Position)
}

func show(answer model.Answer) string {
	text, err := json.Marshal(answer)
	if err != nil {
		return fmt.Sprint(err)
	}
	return string(text)
}

func eventually(t *testing.T, holds func() bool) bool {
	deadline := time.After(patience)
	for pause := 20 * time.Millisecond; !holds(); pause = min(2*pause, 250*time.Millisecond) {
		select {
		case <-time.After(pause):
		case <-deadline:
			return false
		case <-t.Context().Done():
			return false
		}
	}
	return true
}

func waitUntil(t *testing.T, described string, holds func() bool) {
	t.Helper()
	require.True(t, eventually(t, holds), "gave up waiting until %s", described)
}
