package daemon

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/berth/berth/fsm/model"
)

func TestOnlyASidecarPersistsAndItSaysEachErrorOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		o := Options{Log: slog.New(slog.NewTextHandler(&logged, nil))}
		require.ErrorIs(t, o.persist(t.Context(), func() error { return errDown }), errDown)

		o.Sidecar = true
		results := []error{errDown, errDown, errors.New("no right"), errors.New("no right"), nil}
		require.NoError(t, o.persist(t.Context(), func() (err error) {
			err, results = results[0], results[1:]
			return err
		}))
		assert.Empty(t, results)
		assert.Equal(t, 2, strings.Count(logged.String(), "\n"))

		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		assert.NoError(t, o.persist(ctx, func() error { return errDown }), "being told to stop is no failure")
	})
}

func TestOnlyASidecarDoesWithoutItsPort(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	o := Options{Log: slog.New(slog.DiscardHandler)}

	stop, err := serve(taken.Addr().String(), nil, http.NotFoundHandler(), o.Log)

	stop()
	require.ErrorContains(t, o.doWithout("probes", err), "--listen: ")
	o.Sidecar = true
	assert.NoError(t, o.doWithout("probes", err))
}

func TestRightsAreNamedInFull(t *testing.T) {
	assert.Equal(t, "pods/binding", objectOf(authorizationv1.ResourceAttributes{Resource: "pods", Subresource: "binding"}))
	assert.Equal(t, "leases.coordination.k8s.io named berth in ns", objectOf((&Lease{Namespace: "ns", Name: "berth"}).rights()[1]))
}

func TestTheLogHasATransitionsEventAndAPanicsStack(t *testing.T) {
	var logged bytes.Buffer
	log := slog.New(slog.NewTextHandler(&logged, nil))
	logDecision(log, model.Decision{Transition: &model.Transition{From: model.Waiting, To: model.Scheduled, Event: "pod bound"}})
	logDecision(log, model.Decision{Notice: &model.Notice{Class: model.Finding, Reason: model.InternalError, Stack: "engine.go:12"}})
	assert.Contains(t, logged.String(), `from=Waiting to=Scheduled event="pod bound"`)
	assert.Regexp(t, `level=ERROR .* reason=InternalError stack=engine.go:12`, logged.String())
}
