package actions

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/streaming/pkg/httpstream/wsstream"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
	"github.com/berth/berth/store"
)

// run is what comes of one exec: a refusal by the API server, no answer at all, or a program's output and exit code.
type run struct {
	refusal *metav1.Status
	hangs   bool
	output  string
	code    int
}

// pods is an API server that serves only pods/exec.
type pods struct {
	*apiServer
	t *testing.T

	mu sync.Mutex
	// runs holds those that each pod has yet to give. The last one repeats.
	runs     map[string][]run
	commands map[string][][]string
}

func newPods(t *testing.T, runs map[string][]run) *pods {
	p := &pods{t: t, runs: runs, commands: map[string][][]string{}}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	config := &rest.Config{Host: server.URL}
	client, err := corev1client.NewForConfig(config)
	require.NoError(t, err)
	p.apiServer = &apiServer{config: config, client: client.RESTClient()}
	return p
}

func (p *pods) next(r *http.Request) run {
	p.mu.Lock()
	defer p.mu.Unlock()
	pod := path.Base(path.Dir(r.URL.Path))
	p.commands[pod] = append(p.commands[pod], r.URL.Query()["command"])
	return p.runs[pod][min(len(p.commands[pod]), len(p.runs[pod]))-1]
}

func (p *pods) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	next := p.next(r)
	if next.hangs {
		<-p.t.Context().Done()
		return
	}
	if next.refusal != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(next.refusal.Code))
		_ = json.NewEncoder(w).Encode(next.refusal)
		return
	}
	const stdout, status = 1, 3
	types := []wsstream.ChannelType{wsstream.IgnoreChannel, wsstream.WriteChannel, wsstream.IgnoreChannel, wsstream.WriteChannel}
	conn := wsstream.NewConn(map[string]wsstream.ChannelProtocolConfig{"v5.channel.k8s.io": {Binary: true, Channels: types}})
	_, channels, err := conn.Open(w, r)
	if !assert.NoError(p.t, err) {
		return
	}
	defer conn.Close()
	ending := metav1.Status{Status: metav1.StatusSuccess}
	if next.code != 0 {
		cause := metav1.StatusCause{Type: "ExitCode", Message: fmt.Sprint(next.code)}
		ending = *refusal(0, "NonZeroExitCode", cause)
	}
	_, _ = io.WriteString(channels[stdout], next.output)
	_ = json.NewEncoder(channels[status]).Encode(ending)
}

func inPod(name, program string, args ...string) model.Exec {
	return model.Exec{Pod: store.RefOf(&store.Pod{Meta: named(name)}), Container: "redis", Program: program, Args: args}
}

func redisAt(role string, offset int) run {
	const info = "run_id:ab\r\nrole:%s\r\nmaster_link_status:up\r\nmaster_replid:cd\r\nmaster_repl_offset:%d\r\nslave_repl_offset:%[2]d\r\n" +
		"slave-priority\n100\n"
	return run{output: fmt.Sprintf(info, role, offset)}
}

func TestAQuestionThatGetsNoAnswerSaysWhyInBerthsOwnWords(t *testing.T) {
	noRight := refusal(http.StatusForbidden, metav1.StatusReasonForbidden)
	noRight.Message = `pods "a-db-0" is forbidden: User "berth" cannot create resource "pods/exec" in API group "" ` + secret
	for fault, r := range map[string]run{
		"pods/exec":               {refusal: noRight},
		"could not run a command": {refusal: broken},
		"did not answer in time":  {hangs: true},
		"not one that berth can":  {output: "role:master\n" + secret},
		"refused the password":    {output: "WRONGPASS " + secret, code: 1},
		"too long":                {output: redisAt("master", 1).output + strings.Repeat("x", maxOutput)},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			question := inPod("a-db-0", "redis-ask")

			survey := newPods(t, map[string][]run{"a-db-0": {r}}).Survey(t.Context(), []model.Exec{question})

			require.Len(t, survey.Second, 1)
			answer := survey.Second[0]
			assert.Equal(t, model.Answer{Pod: question.Pod, Fault: answer.Fault}, answer, "a fault is all that is known")
			assert.Contains(t, answer.Fault, fault)
			assert.NotContains(t, answer.Fault, secret)
		})
	}
}

func TestAReplicaThatSeemsToLagIsAskedAgain(t *testing.T) {
	for name, test := range map[string]struct {
		standby  []run
		position uint64
		asked    int
	}{
		"it has caught up":        {[]run{redisAt("slave", 50)}, 50, 1},
		"it answered first":       {[]run{redisAt("slave", 40), redisAt("slave", 55)}, 55, 2},
		"it needs the pause":      {[]run{redisAt("slave", 40), redisAt("slave", 45), redisAt("slave", 50)}, 50, 3},
		"it stays behind as ever": {[]run{redisAt("slave", 40)}, 40, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPods(t, map[string][]run{"a-db-0": {redisAt("master", 50), redisAt("master", 90)}, "a-db-1": test.standby})

			survey := p.Survey(t.Context(), []model.Exec{inPod("a-db-0", "redis-ask"), inPod("a-db-1", "redis-ask")})

			assert.Equal(t, uint64(50), survey.First[0].Position, "the mark is what the primary had when it was first asked")
			assert.Equal(t, test.position, survey.Second[1].Position)
			assert.Len(t, p.commands["a-db-1"], test.asked)
		})
	}
}

func TestAnInstructionRunsOnceAndItsArgumentsStayText(t *testing.T) {
	const name = `a b"; $(c)`
	for words, r := range map[string]run{
		"":                        {},
		"did not catch up":        {output: "fault:successor-lags\n", code: 1},
		"not one that berth can":  {output: secret, code: 2},
		"could not run a command": {refusal: refusal(http.StatusServiceUnavailable, metav1.StatusReasonServiceUnavailable)},
	} {
		p, instruction := newPods(t, map[string][]run{"a-db-0": {r}}), inPod("a-db-0", "redis-hand-over", name)

		err := p.Write(t.Context(), &model.Action{Verb: model.HandOver, Execs: []model.Exec{instruction}}, protocol.LiveObject{})

		assert.Equal(t, []string{"sh", "-c", fsm.Programs()["redis-hand-over"], "berth", name}, p.commands["a-db-0"][0])
		assert.Equal(t, words == "", err == nil, words)
		assert.Contains(t, protocol.Describe(err), words)
		assert.NotContains(t, protocol.Describe(err), secret)
		assert.False(t, protocol.Transient(err), "it may have run, so it needs a new proof")
	}
}
