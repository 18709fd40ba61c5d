package protocol

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// scripted answers each kind of request with an error, or with success. Package actions tests whole actions over HTTP.
type scripted struct {
	API
	answers  map[string]error
	requests []string
}

func (s *scripted) send(request string) error {
	s.requests = append(s.requests, request)
	return s.answers[request]
}

func (s *scripted) Write(context.Context, *model.Action, LiveObject) error { return s.send("delete") }

func (s *scripted) CopyHelper(context.Context, LiveObject, string) (func(context.Context) error, error) {
	return func(context.Context) error { return s.send("create") }, s.send("get")
}

func TestAHelperIsMadeAgainOnlyOnceTheOldOneIsDeleted(t *testing.T) {
	pods := schema.GroupResource{Resource: "pods"}
	all := []string{"get", "delete", "create"}
	for detail, test := range map[string]struct {
		answers  map[string]error
		requests []string
		// retried must not hold after the delete: another try would delete the next helper on the old proof.
		retried bool
	}{
		"":               {nil, all, false},
		"it has changed": {map[string]error{"get": Stalef("it has changed")}, all[:1], false},
		"the API server answered 409 Conflict": {
			map[string]error{"delete": apierrors.NewConflict(pods, "helper", errors.New("changed"))}, all[:2], true,
		},
		"KubeBlocks made the helper again first": {map[string]error{"create": apierrors.NewAlreadyExists(pods, "helper")}, all, false},
		"the old one is deleted, but the API server answered 503 Service Unavailable": {
			map[string]error{"create": apierrors.NewServiceUnavailable("down")}, all, false,
		},
	} {
		api := &scripted{answers: test.answers}
		task := &Task{API: api, Action: &model.Action{Verb: model.ReplaceHelper}}

		err := task.replaceHelper(t.Context(), LiveObject{Fact: &store.Pod{}})

		assert.Equal(t, detail, Describe(err))
		assert.Equal(t, test.requests, api.requests, detail)
		assert.Equal(t, test.retried, Transient(err), detail)
	}
}

func TestAPinKeepsThoseOfOtherPods(t *testing.T) {
	after := func(verb model.Verb, pins store.Pins) *string {
		return pinsAfter(&model.Action{Verb: verb, Pod: "db-2", Node: "n1"}, LiveObject{Fact: &store.Workload{Pins: pins}})
	}
	require.JSONEq(t, `{"db-0":"n3","db-2":"n1"}`, *after(model.WritePin, store.Pins{"db-0": "n3"}))
	require.JSONEq(t, `{"db-0":"n3"}`, *after(model.ReleasePin, store.Pins{"db-0": "n3", "db-2": "n1"}))
	assert.Nil(t, after(model.ReleasePin, store.Pins{"db-2": "n1"}))
}

func TestAnObjectIsGoneIfAnyReadShowsThat(t *testing.T) {
	request := &store.Request{Meta: store.Meta{Namespace: "shop", Name: "rebuild"}}
	named, listed := model.Read{Key: store.KeyOf(request)}, model.Read{Key: store.Key{Kind: store.KindRequest, Namespace: "shop"}}
	selected := model.Read{Key: listed.Key, Labels: "some"}
	present, absent := ReadResult{Facts: []store.Fact{request}}, ReadResult{}
	gone := func(reads []model.Read, answers ...ReadResult) bool {
		_, found := seenGone(reads, answers)
		return found
	}
	assert.True(t, gone([]model.Read{named, listed}, present, absent))
	assert.True(t, gone([]model.Read{named, listed}, absent, present))
	assert.False(t, gone([]model.Read{named, listed}, present, present))
	assert.False(t, gone([]model.Read{named, selected}, present, absent), "a selector may leave it out")
}
