package actions

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
)

const (
	// Both end well within the lease of a move, which is not renewed meanwhile. A handover goes on in its pod.
	questionTimeout    = 7 * time.Second
	instructionTimeout = 12 * time.Second
	// catchUpPause is what a replica that follows its primary gets to reach the position which that has named.
	catchUpPause = time.Second
	// maxOutput is some ten times the longest answer.
	maxOutput = 128 << 10
)

// Survey implements protocol.API. A replica may have answered before its primary, so one that seems to lag is asked again.
// If it still does, it gets a pause, after which all are asked again, but for those who gave no answer.
func (s *apiServer) Survey(ctx context.Context, questions []model.Exec) *model.Survey {
	survey := &model.Survey{First: make([]model.Answer, len(questions))}
	s.ask(ctx, questions, survey.First, func(model.Answer) bool { return true })
	survey.Second = slices.Clone(survey.First)
	if s.ask(ctx, questions, survey.Second, survey.Lags); slices.ContainsFunc(survey.Second, survey.Lags) {
		select {
		case <-ctx.Done():
		case <-time.After(catchUpPause):
			s.ask(ctx, questions, survey.Second, func(a model.Answer) bool { return a.Fault == "" })
		}
	}
	return survey
}

// ask replaces each answer that is due with a new one.
func (s *apiServer) ask(ctx context.Context, questions []model.Exec, answers []model.Answer, due func(model.Answer) bool) {
	var asking sync.WaitGroup
	for i, question := range questions {
		if !due(answers[i]) {
			continue
		}
		asking.Go(func() {
			output, err := s.exec(ctx, question, questionTimeout)
			if err != nil && !errors.As(err, new(exec.CodeExitError)) {
				answers[i] = model.Answer{Pod: question.Pod, Fault: describeExec(err)}
			} else {
				answers[i] = fsm.AnswerOf(question, output)
			}
		})
	}
	asking.Wait()
}

// instruct is never tried again on the same proof, since the program may have run.
func (s *apiServer) instruct(ctx context.Context, instruction model.Exec) error {
	output, err := s.exec(ctx, instruction, instructionTimeout)
	switch {
	case err == nil:
		return nil
	case errors.As(err, new(exec.CodeExitError)):
		return protocol.Finalf("%s", fsm.FaultOf(output))
	}
	return protocol.Finalf("%s", describeExec(err))
}

// exec returns a program's standard output. Its standard error may quote anything, and is not read.
func (s *apiServer) exec(ctx context.Context, e model.Exec, timeout time.Duration) (string, error) {
	options := &corev1.PodExecOptions{Container: e.Container, Command: fsm.CommandOf(e), Stdout: true}
	url := s.client.Post().Namespace(e.Pod.Namespace).Resource("pods").Name(e.Pod.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	webSocket, err := remotecommand.NewWebSocketExecutor(s.config, http.MethodGet, url.String())
	if err != nil {
		return "", err
	}
	spdy, err := remotecommand.NewSPDYExecutor(s.config, http.MethodPost, url)
	if err != nil {
		return "", err
	}
	var refused *httpstream.UpgradeFailureError
	either, err := remotecommand.NewFallbackExecutor(webSocket, spdy, func(err error) bool {
		return errors.As(err, &refused) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// The upgrade of a connection does not always heed its context, as when the node does not answer the API server.
	output, ended := new(cappedBuffer), make(chan error, 1)
	go func() { ended <- either.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: output}) }()
	select {
	case err = <-ended:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	// The connection has the same deadline, and may notice it before the context does.
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		return "", context.DeadlineExceeded
	}
	if output.overflowed {
		return "", io.ErrShortBuffer
	}
	// SPDY keeps only the text of a refusal. The WebSocket that was refused before it has the status, such as a missing right.
	if refused != nil && err != nil && strings.Contains(err.Error(), "unable to upgrade connection") {
		return "", refused.Cause
	}
	return output.kept.String(), err
}

func describeExec(err error) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer in time"
	case errors.Is(err, io.ErrShortBuffer):
		return "its answer is too long"
	case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), apierrors.IsInvalid(err):
		return protocol.Describe(err)
	}
	return "berth could not run a command in its container"
}

// cappedBuffer drops what goes past maxOutput.
type cappedBuffer struct {
	kept       bytes.Buffer
	overflowed bool
}

func (b *cappedBuffer) Write(text []byte) (int, error) {
	if b.overflowed = b.overflowed || b.kept.Len()+len(text) > maxOutput; b.overflowed {
		return len(text), nil
	}
	return b.kept.Write(text)
}
