package convert

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/store"
)

// convert checks of each of these that a dump keeps the fact, and not the secret.

func TestWhatAComponentRecordsOfItsActions(t *testing.T) {
	got := convert[*store.Component](t, manifest("apps", "v1", store.KindComponent, timed(`generation: 2,
  annotations: {kubeblocks.io/post-provision-done: x, apps.kubeblocks.io/skip-pre-terminate: "True"},
  managedFields: [{manager: `+secret+`, time: @1}, {subresource: status, time: @2}]`),
		timed(`status: {observedGeneration: 1, conditions: [{type: Available, status: "False", lastTransitionTime: @2}]}`)))
	assert.Equal(t, store.Lifecycle{Provisioned: true, MayTerminate: true, Unavailable: 120}, got.Lifecycle)
	assert.EqualValues(t, 60, got.EditedAt)
}

func TestReplicasThatHaveYetToJoin(t *testing.T) {
	newcomers := func(status string) []store.Joiner {
		return convert[*store.Workload](t, manifest("workloads", "v1", store.KindWorkload, annotated(annotationReplicas, status), "")).Newcomers
	}
	assert.Equal(t, []store.Joiner{{Name: "b", Unjoined: true}, {Name: "c", Unloaded: true, LoadFailed: true}},
		newcomers(`{"status": [{"name": "a", "memberJoined": true}, {"name": "b", "memberJoined": false},
 {"name": "c", "dataLoaded": false, "message": "`+secret+`"}]}`))
	assert.Empty(t, newcomers(secret))
}

func TestWhatHoldsADeletedCluster(t *testing.T) {
	got := convert[*store.Cluster](t, manifest("apps", "v1", store.KindCluster,
		timed("deletionTimestamp: @1, finalizers: [example.com/audit], ")+annotated(store.AnnotationAPI, "apps.kubeblocks.io/v1alpha1"),
		"spec: {terminationPolicy: DoNotTerminate}"))
	assert.Equal(t, []any{"DoNotTerminate", []string{"example.com/audit"}, true}, []any{got.Termination, got.Finalizers, got.OldAPI})
}

func TestAParameterKeepsItsErrorAndNoValue(t *testing.T) {
	got := convert[*store.Parameter](t, manifest("parameters", "v1alpha1", store.KindParameter, "", `
spec: {componentParameters: [{componentName: db, parameters: {password: `+secret+`}}]}
status: {phase: Running, componentReconfiguringStatus: [{componentName: db, parameterStatus: [
  {phase: FailedAndRetry, reconcileDetail: {errMessage: "set `+secret+`: connection refused"}}]}]}`))
	assert.Equal(t, store.LastWord{Reason: "FailedAndRetry", Message: "connection refused"}, got.LastWord)
}

func TestTheVersionsOnOffer(t *testing.T) {
	got := convert[*store.ComponentVersion](t, manifest("apps", "v1", store.KindComponentVersion, "labels: {sql-16: sql-16, app: sql}", `
spec:
  compatibilityRules: [{compDefs: [sql-], releases: [a, gone]}]
  releases: [{name: a, serviceVersion: 16.4.0}, {name: b, serviceVersion: 17.0.0}]`))
	assert.Equal(t, []store.VersionOffer{{Definitions: []string{"sql-"}, Versions: []string{"16.4.0"}}}, got.Offers)
	assert.Equal(t, []string{"sql-16"}, got.Serves)
}
