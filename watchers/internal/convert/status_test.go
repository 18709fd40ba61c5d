package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/facttest"
)

// timed spells out "@1" and "@2" as the first and the second minute of 1970.
var timed = strings.NewReplacer("@1", `"1970-01-01T00:01:00Z"`, "@2", `"1970-01-01T00:02:00Z"`).Replace

func TestWhyAPodDoesNotRun(t *testing.T) {
	const spec = "initContainers: [{name: a, image: 'https://u:" + secret + "@r/a'}], containers: [{name: b, image: 'r/b:2'}, {name: c}]"
	status := timed(`reason: Evicted, message: ` + secret + `,
  conditions: [{type: PodScheduled, status: "True", lastTransitionTime: @1}, {type: Ready, status: "%s", lastTransitionTime: @2}],
  initContainerStatuses: [{name: a, state: {terminated: {reason: Error, exitCode: 3, finishedAt: @2, message: ` + secret + `}}}],
  containerStatuses: [{name: b, image: 'r/b:1', restartCount: 4, state: {waiting: {reason: CrashLoopBackOff, message: ` + secret + `}},
    lastState: {terminated: {reason: OOMKilled, exitCode: 137}}}, {name: c, ready: true, state: {running: {startedAt: @1}}}]`)
	assert.Equal(t, &store.PodStatus{Scheduled: 60, NotReadySince: 120, Reason: "Evicted", Containers: []store.ContainerStatus{
		{Name: "a", Init: true, State: store.ContainerTerminated, Reason: "Error", ExitCode: 3, Since: 120},
		{
			Name: "b", Image: "r/b:2", State: store.ContainerWaiting, Reason: "CrashLoopBackOff", Restarts: 4,
			LastReason: "OOMKilled", LastExitCode: 137,
		},
		{Name: "c", State: store.ContainerRunning, Ready: true, Since: 60},
	}}, podWith(t, "", spec, fmt.Sprintf(status, "False")).Status)
	assert.Equal(t, &store.PodStatus{Scheduled: 60, Reason: "Evicted"}, podWith(t, "", spec, fmt.Sprintf(status, "True")).Status)
}

func TestHowBuiltInKindsFail(t *testing.T) {
	node := convert[*store.Node](t, timed(`{apiVersion: v1, kind: Node, metadata: {name: x},
  status: {conditions: [{type: Ready, status: Unknown, lastTransitionTime: @1}, {type: DiskPressure, lastTransitionTime: @2}]}}`))
	assert.Equal(t, store.Seconds(60), node.NotReadySince)

	job := convert[*store.Job](t, timed(`{apiVersion: batch/v1, kind: Job, metadata: {name: x}, spec: {suspend: true},
  status: {active: 1, conditions: [{type: Failed, status: "True", reason: DeadlineExceeded, lastTransitionTime: @1}]}}`))
	assert.Equal(t, &store.Job{
		Meta: store.Meta{Name: "x"}, Finished: true, Failed: true, Reason: "DeadlineExceeded", FinishedAt: 60, Suspended: true, Active: 1,
	}, job)

	claim := func(labels, status string) *store.Claim {
		const text = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, labels: {%s}}, status: {%s}}"
		return convert[*store.Claim](t, fmt.Sprintf(text, labels, timed(status)))
	}
	const refused = `capacity: {storage: 1Ki}, conditions: [{type: Resizing, status: "True", lastTransitionTime: @2},
  {type: ControllerResizeError, status: "True", lastTransitionTime: @1, message: "rpc error: code = OutOfRange desc = ` + secret + `"}]`
	assert.Equal(t, &store.Claim{
		Meta: store.Meta{Name: "x"}, Labels: store.LabelManagedBy + "=kubeblocks", Capacity: 1024, Resize: "ControllerResizeError",
		LastWord: store.LastWord{Reason: "ControllerResizeError", Message: "rpc error: code = OutOfRange", At: 60},
	}, claim(store.LabelManagedBy+": kubeblocks", refused))
	other := claim("app: web", refused+", allocatedResourceStatuses: {storage: ControllerResizeInfeasible}")
	assert.Equal(t, "ControllerResizeInfeasible", other.Resize)
	assert.Empty(t, other.Labels)
}

func TestEachOfKubeBlocksKindsHasALastWord(t *testing.T) {
	status := timed(`status: {phase: Failed, failureReason: "backup b not found ` + secret + `", completionTimestamp: @1, conditions: [
  {type: Earlier, status: "False"},
  {type: Checked, status: "False", reason: Failed, message: "backup b not found ` + secret + `", lastTransitionTime: @1},
  {type: Ready, status: "False", lastTransitionTime: @2}, {type: Fine, status: "True", lastTransitionTime: @2}]}`)
	for _, kind := range store.Kinds() {
		if kind.Custom && !kind.Optional { // a definition has no progress to report
			fact := convert[store.Fact](t, manifest(strings.TrimSuffix(kind.Groups[0], ".kubeblocks.io"), "v1", kind.Kind, "", status))
			assert.Contains(t, facttest.RequireReplayable(t, fact),
				`"lastWord":{"reason":"Failed","message":"backup b not found","at":60}`, kind.Kind)
		}
	}
	assert.Zero(t, workload(t, "v1", "", `status: {conditions: [{type: InstanceFailure, status: "False"}]}`).LastWord)
	require.Equal(t, "NotReady", workload(t, "v1", "", `status: {conditions: [{type: InstanceReady, status: "False", reason: NotReady}]}`).
		LastWord.Reason)
}

func TestWhatARequestWaitsFor(t *testing.T) {
	request := func(body string) *store.Request {
		return convert[*store.Request](t, manifest("operations", "v1alpha1", store.KindRequest, "", timed(body)))
	}
	assert.Equal(t, &store.Request{
		Meta: store.Meta{Namespace: "db", Name: "x"}, Started: 60, Cancel: true, LastWord: store.LastWord{Reason: "Second"},
		Pending: []store.Key{{Kind: store.KindClaim, Namespace: "db", Name: "data"}, {Kind: store.KindPod, Namespace: "db", Name: "b-1"}},
		Steps: []store.ProgressDetail{
			{Part: "b", Object: store.Key{Kind: store.KindPod, Namespace: "db", Name: "b-1"}, Status: "Failed"},
			{Part: "a", Object: store.Key{Kind: store.KindClaim, Namespace: "db", Name: "data"}, Status: "Processing"},
			{Part: "b"},
		},
	}, request(`spec: {cancel: true}
status: {startTimestamp: @1, conditions: [{type: First, status: "False"}, {type: Second, status: "True"}], components: {
  b: {progressDetails: [{objectKey: Pod/b-0, status: Succeed}, {objectKey: Pod/b-1, status: Failed}, {objectKey: Switchover/b}]},
  a: {progressDetails: [{objectKey: PVC/data, status: Processing}]}}}`))

	const named = "[{componentName: sql}]"
	for kind, section := range map[string]string{
		"HorizontalScaling": "horizontalScaling: " + named, "VerticalScaling": "verticalScaling: " + named,
		"VolumeExpansion": "volumeExpansion: " + named, "Start": "start: " + named, "Stop": "stop: " + named,
		"Restart": "restart: " + named + ", stop: [{componentName: unused}]", "Expose": "expose: " + named,
		"Reconfiguring": "reconfigure: {componentName: sql}, reconfigures: " + named, "RebuildInstance": "rebuildFrom: " + named,
		"Upgrade": "upgrade: {components: " + named + "}", "Custom": "custom: {components: " + named + "}",
		"Switchover": "switchover: [{componentObjectName: c-sql}]",
	} {
		assert.Equal(t, []string{"sql"}, request(fmt.Sprintf("spec: {clusterName: c, type: %s, %s}", kind, section)).Parts, kind)
	}
}

func TestAClustersQueueAndWhetherItIsStopped(t *testing.T) {
	cluster := func(queue, spec string) *store.Cluster {
		return convert[*store.Cluster](t, manifest("apps", "v1", store.KindCluster, annotated(annotationQueue, queue), "spec: {"+spec+"}"))
	}
	assert.Equal(t, []string{"b", "a"}, cluster(`[{"name": "b"}, {"name": "a", "inQueue": true}]`, "").Queue)
	assert.Empty(t, cluster(`{`, "").Queue)
	assert.True(t, cluster("", "componentSpecs: [{stop: true}], shardings: [{template: {stop: true}}]").Stopped)
	assert.False(t, cluster("", "componentSpecs: [{stop: true}], shardings: [{template: {}}]").Stopped)
	assert.False(t, cluster("", "").Stopped)
}

func TestARestoresFailedJobsAndABackupsMethod(t *testing.T) {
	restore := convert[*store.Restore](t, manifest("dataprotection", "v1alpha1", store.KindRestore, "",
		timed(`status: {completionTimestamp: @1,
  actions: {prepareData: [{objectKey: Job/a, status: Failed}, {objectKey: Job/b}], postReady: [{objectKey: Job/c, status: Failed}]}}`)))
	assert.Equal(t, []string{"a", "c"}, restore.FailedJobs)
	assert.Equal(t, store.Seconds(60), restore.Completed)
	backup := convert[*store.Backup](t, manifest("dataprotection", "v1alpha1", store.KindBackup, "", "spec: {backupMethod: dump}"))
	assert.Equal(t, "dump", backup.Method)
}

func TestOnlyEventsThatExplainAStallAreKept(t *testing.T) {
	event := func(fields string) store.Fact {
		fact, err := newTestConverter().Convert(parse(t, timed("{apiVersion: v1, kind: Event, metadata: {name: e, namespace: db}, "+fields+"}")))
		require.NoError(t, err)
		return fact
	}
	assert.Equal(t, &store.Event{
		Meta:   store.Meta{Namespace: "db", Name: "e"},
		Object: store.Ref{Key: store.Key{Kind: store.KindPod, Namespace: "db", Name: "p"}, UID: "u"},
		Reason: "Unhealthy", Message: "Readiness probe failed", First: 60, Last: 120,
	}, event(`type: Warning, reason: Unhealthy, involvedObject: {kind: Pod, name: p, uid: u}, firstTimestamp: @1, lastTimestamp: @2,
  message: "Readiness probe failed: `+secret+`"`))
	assert.Equal(t, &store.Event{
		Meta: store.Meta{Namespace: "db", Name: "e"}, Object: store.Ref{Key: store.Key{Kind: store.KindAddon, Name: "a"}},
		Reason: "Any", First: 60, Last: 120,
	}, event(`type: Warning, reason: Any, involvedObject: {kind: Addon, name: a}, eventTime: "1970-01-01T00:01:00.000000Z",
  series: {lastObservedTime: "1970-01-01T00:02:00.000000Z"}`))
	assert.NotNil(t, event("type: Normal, reason: ExternalProvisioning, involvedObject: {kind: PersistentVolumeClaim}"))

	for _, fields := range []string{
		"type: Normal, reason: BackOff, involvedObject: {kind: Pod}",
		"type: Warning, reason: FailedScheduling, involvedObject: {kind: Pod}",
		"type: Warning, reason: FailedCreate, involvedObject: {kind: ReplicaSet}",
		"type: Warning, reason: Any, involvedObject: {kind: Cluster, apiVersion: postgresql.cnpg.io/v1}",
		"type: Warning, reason: Any, involvedObject: {kind: Cluster}, source: {component: berth}",
		"type: Warning, reason: a sentence, involvedObject: {kind: Cluster}",
	} {
		assert.Nil(t, event(fields), fields)
	}
}
