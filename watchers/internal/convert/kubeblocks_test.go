package convert

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/store"
)

func manifest(group, version string, kind store.Kind, metadata, body string) string {
	return fmt.Sprintf("apiVersion: %s.kubeblocks.io/%s\nkind: %s\nmetadata: {name: x, namespace: db, %s}\n%s",
		group, version, kind, metadata, body)
}

func annotated(key, value string) string {
	return fmt.Sprintf("annotations: {%s: %s}", key, strconv.Quote(value))
}

func backupKey(namespace, name string) store.Key {
	return store.Key{Kind: store.KindBackup, Namespace: namespace, Name: name}
}

// In these specs each policy's nodeName tells it from the others.
const (
	v1alpha1Spec = `{"schedulingPolicy": {"nodeName": "a"},
 "componentSpecs": [{"name": "proxy"}, {"name": "sql", "replicas": 3, "schedulingPolicy": {"nodeName": "b"},
   "instances": [{"name": "plain"}, {"name": "big", "schedulingPolicy": {"nodeName": "c"}}]}],
 "shardingSpecs": [{"name": "shard", "shards": 4, "template": {"name": "t", "replicas": 2, "schedulingPolicy": {"nodeName": "d"},
   "instances": [{"name": "big", "schedulingPolicy": {"nodeName": "e"}}]}}]}`
	v1Spec = `{"shardings": [{"name": "shard", "shards": 4,
 "template": {"name": "t", "replicas": 2, "schedulingPolicy": {"nodeName": "d"},
  "instances": [{"name": "big", "schedulingPolicy": {"nodeName": "e"}}]},
 "shardTemplates": [{"name": "hot", "schedulingPolicy": {"nodeName": "f"},
  "instances": [{"name": "big", "schedulingPolicy": {"nodeName": "g"}}]}]}]}`
)

func TestEveryPlaceOfAPolicy(t *testing.T) {
	at := func(node, parent, part, shardTemplate, template string) store.PlacedPolicy {
		return store.PlacedPolicy{
			Place: store.Place{Part: part, ShardTemplate: shardTemplate, Template: template},
			Path:  parent + "/schedulingPolicy", Policy: store.Policy{NodeName: node},
		}
	}
	for version, test := range map[string]struct {
		spec     string
		parts    []store.Part
		policies []store.PlacedPolicy
	}{
		"v1alpha1": {v1alpha1Spec, []store.Part{
			{Name: "proxy", Path: "/spec/componentSpecs/0", Replicas: 1},
			{Name: "sql", Path: "/spec/componentSpecs/1", Replicas: 3},
			{Name: "shard", Path: "/spec/shardingSpecs/0/template", Shards: 4, Replicas: 2},
		}, []store.PlacedPolicy{
			at("a", "/spec", "", "", ""),
			at("b", "/spec/componentSpecs/1", "sql", "", ""),
			at("c", "/spec/componentSpecs/1/instances/1", "sql", "", "big"),
			at("d", "/spec/shardingSpecs/0/template", "shard", "", ""),
			at("e", "/spec/shardingSpecs/0/template/instances/0", "shard", "", "big"),
		}},
		"v1": {v1Spec, []store.Part{{Name: "shard", Path: "/spec/shardings/0/template", Shards: 4, Replicas: 2}}, []store.PlacedPolicy{
			at("d", "/spec/shardings/0/template", "shard", "", ""),
			at("e", "/spec/shardings/0/template/instances/0", "shard", "", "big"),
			at("f", "/spec/shardings/0/shardTemplates/0", "shard", "hot", ""),
			at("g", "/spec/shardings/0/shardTemplates/0/instances/0", "shard", "hot", "big"),
		}},
	} {
		t.Run(version, func(t *testing.T) {
			cluster := convert[*store.Cluster](t, manifest("apps", version, store.KindCluster, "", "spec: "+test.spec))
			for i := range cluster.Parts {
				require.NotNil(t, cluster.Parts[i].Spec)
				cluster.Parts[i].Spec = nil
			}
			assert.Equal(t, test.parts, cluster.Parts)
			assert.Equal(t, test.policies, cluster.Policies)

			snapshot := `{"metadata": {"name": "old", "namespace": "prod", "annotations": {"a": "` + secret + `"}}, "spec": ` + test.spec + `}`
			backup := convert[*store.Backup](t, manifest("dataprotection", "v1alpha1", store.KindBackup,
				annotated(annotationSnapshot, snapshot), ""))
			assert.True(t, backup.HasSnapshot)
			assert.Equal(t, store.Key{Kind: store.KindCluster, Namespace: "prod", Name: "old"}, backup.Source)
			assert.Equal(t, test.policies, backup.Policies)
		})
	}
}

func TestABackupWithNoReadableSnapshotFallsBackOnItsLabel(t *testing.T) {
	for _, snapshot := range []string{"", "{", "null", "{}", `{"metadata": {"name": "other"}, "spec": 1}`} {
		backup := convert[*store.Backup](t, manifest("dataprotection", "v1alpha1", store.KindBackup,
			"labels: {app.kubernetes.io/instance: old}, "+annotated(annotationSnapshot, snapshot),
			"status: {phase: Completed, persistentVolumeClaimName: repo}"))
		assert.Equal(t, &store.Backup{
			Meta: store.Meta{Namespace: "db", Name: "x"}, Phase: "Completed", RepoClaim: "repo",
			Source: store.Key{Kind: store.KindCluster, Namespace: "db", Name: "old"},
		}, backup, snapshot)
	}
}

const restoreAnnotation = `{"sql": {"name": "b1", "encryptedSystemAccounts": "` + secret + `"},
  "shard": {"name": "b2", "namespace": "prod"}}`

func TestWhatAClusterIsRestoredFrom(t *testing.T) {
	with := func(text string) *store.Cluster {
		return convert[*store.Cluster](t, manifest("apps", "v1", store.KindCluster, annotated(annotationRestore, text), ""))
	}
	assert.Equal(t, map[string]store.Key{"sql": backupKey("db", "b1"), "shard": backupKey("prod", "b2")}, with(restoreAnnotation).Restoring)
	for text, unreadable := range map[string]bool{
		"": false, "{}": false, secret: true, `{"sql": "b1"}`: true, `{"sql": {"name": "b1", "n": 1}}`: true,
	} {
		assert.Equal(t, unreadable, with(text).RestoreUnreadable, text)
		assert.Nil(t, with(text).Restoring, text)
	}

	populated := convert[*store.Cluster](t, manifest("apps", "v1", store.KindCluster, "", `spec: {restore: {source: {kind: Backup, name: b}}}
status: {phase: Creating, conditions: [{type: Restore, status: Unknown}, {type: Ready, status: "False"}]}`))
	assert.Equal(t, &store.Cluster{
		Meta: store.Meta{Namespace: "db", Name: "x"}, Phase: "Creating", Populates: new(backupKey("db", "b")), Populated: "Unknown",
		LastWord: store.LastWord{Reason: "Ready"},
	}, populated)
}

func TestAPartForetellsItsComponent(t *testing.T) {
	const spec = `replicas: 3, labels: {team: a}, resources: {limits: {cpu: 2}},
  instances: [{name: big, resources: {requests: {cpu: 4}}, schedulingPolicy: {nodeSelector: {b: two}}}],
  volumeClaimTemplates: [{name: data, spec: {storageClassName: ssd, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Ki}}}}]`
	const policy = "schedulingPolicy: {nodeSelector: {a: one}}"
	for _, version := range []string{"v1", "v1alpha1"} {
		cluster := convert[*store.Cluster](t, manifest("apps", version, store.KindCluster, "",
			"spec: {"+policy+", componentSpecs: [{"+spec+"}]}"))
		made := convert[*store.Component](t, manifest("apps", version, store.KindComponent, "", "spec: {"+policy+", "+spec+"}"))
		want := &store.PartSpec{PodLabels: "team=a", Requests: store.Resources{CPU: 2000}, Templates: made.Templates, Claims: made.Claims}
		want.MergesPolicies = made.MergesPolicies
		assert.Equal(t, want, cluster.Parts[0].Spec)
		data := store.ClaimSpec{Class: "ssd", AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, Bytes: 1024}
		assert.Equal(t, []store.ClaimTemplate{{Name: "data", ClaimSpec: data}}, made.Claims)
	}
}

func TestWhatABackupIsOf(t *testing.T) {
	with := func(labels string) *store.Backup {
		return convert[*store.Backup](t, manifest("dataprotection", "v1alpha1", store.KindBackup, "labels: {"+labels+"}",
			"status: {completionTimestamp: '1970-01-01T00:01:00Z'}"))
	}
	assert.Equal(t, &store.Backup{Meta: store.Meta{Namespace: "db", Name: "x"}, Component: "sql", Continuous: true, Completed: 60, Until: 60},
		with(store.LabelComponent+": sql, dataprotection.kubeblocks.io/backup-type: Continuous"))
	assert.Equal(t, "shard", with(store.LabelComponent+": shard-abc, "+store.LabelSharding+": shard").Component)
}

func TestComponent(t *testing.T) {
	with := func(labels string) *store.Component {
		return convert[*store.Component](t, manifest("apps", "v1", store.KindComponent,
			"labels: {"+labels+"}, "+annotated(annotationRestore, restoreAnnotation),
			`spec: {replicas: 3, labels: {team: a}, schedulingPolicy: {nodeName: a}, resources: {requests: {cpu: 1}, limits: {cpu: 2, memory: 1Ki}},
  instances: [{name: plain}, {name: big, replicas: 2, resources: {requests: {cpu: 4}}, schedulingPolicy: {}}]}`))
	}
	component := with(store.LabelComponent + ": sql")
	assert.Equal(t, &store.Component{
		Meta: store.Meta{Namespace: "db", Name: "x"}, Labels: store.LabelComponent + "=sql", PodLabels: "team=a", Replicas: 3,
		Policy: store.Policy{NodeName: "a"}, Requests: store.Resources{CPU: 1000, Memory: 1024},
		Templates: []store.InstanceTemplate{
			{Name: "plain", Replicas: 1},
			{Name: "big", Replicas: 2, Policy: &store.Policy{}, Requests: &store.Resources{CPU: 4000, Memory: 1024},
				Detail: &store.TemplateDetail{Requests: store.Resources{CPU: 4000}}},
		},
	}, component)
	assert.Equal(t, "shard", with(store.LabelComponent+": shard-abc, "+store.LabelSharding+": shard").Part())

	old := convert[*store.Component](t, manifest("apps", "v1alpha1", store.KindComponent, "",
		"spec: {affinity: {podAntiAffinity: Required}, instances: [pod-0], tolerations: [{key: db}]}"))
	assert.Equal(t, store.Policy{Tolerations: []corev1.Toleration{{Key: "db"}}}, old.Policy)
	assert.Empty(t, old.Templates, "in 0.8 instances are names of pods")
}

func TestOrdinalsAreUnmodelledWhereverTheyStand(t *testing.T) {
	for component, want := range map[string][]string{
		`ordinals: {}`:                                      nil,
		`ordinals: {discrete: [3]}`:                         {"ordinals"},
		`ordinals: {ranges: [{start: 1, end: 2}]}`:          {"ordinals"},
		`instances: [{name: a, ordinals: {discrete: [3]}}]`: {"ordinals"},
	} {
		spec := "spec: {componentSpecs: [{name: db, " + component + "}]}"
		cluster := convert[*store.Cluster](t, manifest("apps", "v1", store.KindCluster, "", spec))
		assert.Equal(t, want, cluster.Parts[0].Spec.Unmodelled, component)
	}
}

func workload(t *testing.T, version, metadata, body string) *store.Workload {
	t.Helper()
	return convert[*store.Workload](t, manifest("workloads", version, store.KindWorkload, metadata, body))
}

func TestAWorkloadsTemplateGetsAPodsDefaults(t *testing.T) {
	got := workload(t, "v1", "", `spec: {instances: [{name: big, resources: {limits: {cpu: 4}}}],
  template: {spec: {hostNetwork: true, runtimeClassName: kata,
  containers: [{name: a, resources: {limits: {cpu: 1}}, ports: [{containerPort: 3306}], args: [`+secret+`]}, 
    {name: b, resources: {requests: {cpu: 100m}}}]}}}`)
	assert.Equal(t, &store.PodSpec{
		Requests: store.Resources{CPU: 1100}, HostPorts: []store.HostPort{{Protocol: "TCP", Port: 3306}},
		Unmodelled: []string{"runtimeClassName"},
		Containers: map[string]store.Resources{"a": {CPU: 1000}, "b": {CPU: 100}},
	}, got.Pod)
	assert.Equal(t, &store.Resources{CPU: 4100}, got.Templates[0].Requests)
}

func TestATemplatesPolicyAddsInV1alpha1AndReplacesInV1(t *testing.T) {
	repel := func(keys ...string) string {
		return "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: " +
			strings.Join(keys, "}, {topologyKey: ") + "}]}}"
	}
	body := "spec: {template: {spec: {nodeSelector: {a: one}, " + repel("host", "rack") +
		"}}, instances: [{name: t, schedulingPolicy: {nodeSelector: {b: two}, " + repel("rack", "zone") + "}}]}"

	old := workload(t, "v1alpha1", "", body)
	assert.Equal(t, map[string]string{"a": "one", "b": "two"}, old.Templates[0].Policy.NodeSelector)
	assert.Equal(t, []corev1.PodAffinityTerm{{TopologyKey: "host"}, {TopologyKey: "rack"}, {TopologyKey: "zone"}},
		old.Templates[0].Policy.Repulsions())
	assert.Len(t, old.Pod.Repulsions(), 2)

	present := workload(t, "v1", "", body).Templates[0].Policy
	assert.Equal(t, map[string]string{"b": "two"}, present.NodeSelector)
	assert.Equal(t, []corev1.PodAffinityTerm{{TopologyKey: "rack"}, {TopologyKey: "zone"}}, present.Repulsions())
}

func TestWorkloadState(t *testing.T) {
	for name, test := range map[string]struct {
		version, metadata, spec, status string
		want                            store.Workload
	}{
		"pins": {
			metadata: annotated(store.AnnotationPins, `{"x-0": "n1"}`),
			want:     store.Workload{Pins: store.Pins{"x-0": "n1"}, PinsAsTyped: `{"x-0": "n1"}`},
		},
		"broken pins":    {metadata: annotated(store.AnnotationPins, `{`), want: store.Workload{PinsUnreadable: true}},
		"a newer ledger": {metadata: annotated(store.AnnotationLedger, `{"v": 2}`), want: store.Workload{Ledger: store.Ledger{Unreadable: true}}},
		"settled": {
			metadata: "generation: 2", status: "observedGeneration: 2, updateRevisions: {x-0: r}",
			want: store.Workload{Settled: true, Revisions: map[string]string{"x-0": "r"}},
		},
		"behind, compressed": {metadata: "generation: 3", status: "observedGeneration: 2, updateRevisions: {zstd: KLUv}"},
		"on delete":          {spec: "instanceUpdateStrategy: {type: OnDelete}", want: store.Workload{Held: true}},
		"half a roll":        {spec: "instanceUpdateStrategy: {rollingUpdate: {replicas: 50%}}", want: store.Workload{Held: true}},
		"a whole roll":       {spec: "instanceUpdateStrategy: {type: RollingUpdate, rollingUpdate: {replicas: 100%}}"},
		"a partition":        {version: "alpha1", spec: "updateStrategy: {partition: 2}", want: store.Workload{Held: true}},
		"a whole partition":  {version: "alpha1", spec: "updateStrategy: {partition: 3}"},
		"parallel":           {spec: "podManagementPolicy: Parallel"},
		"paused":             {spec: "paused: true", want: store.Workload{Paused: true}},
		"stopped":            {spec: "stop: true, enableInstanceAPI: true", want: store.Workload{Paused: true, InstanceAPI: true}},
		"a leader": {
			version: "alpha1", spec: "roles: [{name: leader, isLeader: true, accessMode: ReadWrite}, {name: follower, accessMode: Readonly}]",
			want: store.Workload{Roles: []string{"leader", "follower"}, PrimaryRoles: []string{"leader"}},
		},
		"readers only": {
			version: "alpha1", spec: "roles: [{name: learner, accessMode: Readonly}]", want: store.Workload{Roles: []string{"learner"}},
		},
		"updated last": {
			spec: "roles: [{name: secondary, updatePriority: 1}, {name: primary, updatePriority: 2}]",
			want: store.Workload{Roles: []string{"secondary", "primary"}, PrimaryRoles: []string{"primary"}},
		},
		"three ranks": {
			spec: "roles: [{name: l, updatePriority: 3}, {name: o, updatePriority: 1}, {name: f, updatePriority: 2}]",
			want: store.Workload{Roles: []string{"l", "o", "f"}, PrimaryRoles: []string{"l"}, MinorRoles: []string{"o"}},
		},
		"one cannot vote": {
			version: "alpha1", spec: "roles: [{name: l, isLeader: true, canVote: true}, {name: o}, {name: f, canVote: true}]",
			want: store.Workload{Roles: []string{"l", "o", "f"}, PrimaryRoles: []string{"l"}, MinorRoles: []string{"o"}},
		},
		"roles that rank alike": {
			spec: "minReadySeconds: 10, roles: [{name: readwrite, updatePriority: 1}, {name: notready, updatePriority: 1}]",
			want: store.Workload{Roles: []string{"readwrite", "notready"}, MinReadySeconds: 10},
		},
		"unranked, with a telling name": {
			spec: "roles: [{name: primary}, {name: b}]", want: store.Workload{Roles: []string{"primary", "b"}, PrimaryRoles: []string{"primary"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := test.want
			want.Meta, want.Replicas, want.Pod = store.Meta{Namespace: "db", Name: "x"}, 3, &store.PodSpec{}
			want.Ordered = name != "parallel"
			assert.Equal(t, &want, workload(t, "v1"+test.version, test.metadata,
				fmt.Sprintf("spec: {replicas: 3, %s}\nstatus: {%s}", test.spec, test.status)))
		})
	}
}

func TestRequests(t *testing.T) {
	for name, test := range map[string]struct {
		group, metadata, body string
		want                  store.Request
	}{
		"a restore in 0.8": {
			"apps", "", "spec: {type: Restore, clusterRef: c, restoreSpec: {backupName: b}}\nstatus: {completionTimestamp: '1970-01-01T00:01:00Z'}",
			store.Request{Type: "Restore", Completed: 60, Backup: new(backupKey("db", "b"))},
		},
		"a restore in 1.0": {
			"operations", "",
			"spec: {type: Restore, clusterName: c, restore: {backupName: b, backupNamespace: prod, env: [{value: " + secret + "}]}}",
			store.Request{Type: "Restore", Backup: new(backupKey("prod", "b"))},
		},
		"an approved rebuild with no progress": {
			"operations", annotated(store.AnnotationApprove, "true"), `status: {phase: Pending}
spec: {type: RebuildInstance, clusterName: c, force: true, rebuildFrom: [{componentName: sql, inPlace: true, backupName: b,
  instances: [{name: a, targetNodeName: n1}, {name: b}]}]}`,
			store.Request{Type: "RebuildInstance", Phase: "Pending", Force: true, Approved: true,
				Parts: []string{"sql"}, Rebuilds: []store.RebuildItem{
					{Part: "sql", Instance: "a", Target: "n1", InPlace: true, Backup: "b"}, {Part: "sql", Instance: "b", InPlace: true, Backup: "b"},
				}},
		},
		"scaling": {
			"operations", "", `spec: {type: VerticalScaling, clusterName: c, rebuildFrom: [{instances: [{name: unused}]}]}
status: {lastConfiguration: {components: {a: {limits: {cpu: 2}}, b: {replicas: 0}}}}`,
			store.Request{Type: "VerticalScaling", Previous: map[string]store.Scale{
				"a": {Requests: &store.Resources{CPU: 2000}}, "b": {Replicas: new(int32(0))},
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := test.want
			want.Meta, want.Cluster = store.Meta{Namespace: "db", Name: "x"}, "c"
			assert.Equal(t, &want, convert[*store.Request](t, manifest(test.group, "v1alpha1", store.KindRequest, test.metadata, test.body)))
		})
	}
}

var progressCases = []struct {
	inPlace         bool
	status, message string
	want            store.RebuildItem
}{
	{true, "Processing", "Start to rebuild pod x-0", store.RebuildItem{InPlace: true, Stage: store.StagePreparing}},
	{true, "Processing", `Waiting for rebuilding pod "h" to be completed`, store.RebuildItem{InPlace: true, Stage: store.StagePreparing}},
	{true, "Processing", `Waiting for prepareData Restore "r" to be completed`, store.RebuildItem{InPlace: true, Stage: store.StagePreparing}},
	{true, "Processing", "Waiting for source PVCs to bind restored PVs", store.RebuildItem{InPlace: true, Stage: store.StagePreparing}},
	{true, "Processing", "Waiting for the rebuilding instance to be ready", store.RebuildItem{InPlace: true, Stage: store.StageHandedOver}},
	{true, "Processing", `Waiting for postReady Restore "r" to be completed`, store.RebuildItem{InPlace: true, Stage: store.StageHandedOver}},
	{true, "Processing", "Waiting for something new", store.RebuildItem{InPlace: true}},
	{true, "Succeed", "Rebuild pod x-0 successfully", store.RebuildItem{InPlace: true, Stage: store.StageSucceeded}},
	{true, "Failed", secret, store.RebuildItem{InPlace: true, Stage: store.StageFailed}},
	{false, "Processing", "Start to rebuild pod x-0", store.RebuildItem{InPlace: true, Unpinned: true, Stage: store.StagePreparing}},
	{false, "Succeed", "Rebuild pod x-0 successfully", store.RebuildItem{InPlace: true, Unpinned: true, Stage: store.StageSucceeded}},
	{false, "Processing", "Scaling out a new pod: x-3, status: Processing", store.RebuildItem{Stage: store.StageScalingOut, NewPod: "x-3"}},
	{false, "Succeed", "Scaling out a new pod: x-3, status: Available", store.RebuildItem{Stage: store.StageSucceeded, NewPod: "x-3"}},
	{false, "Failed", "Scaling out a new pod: x-3, status: Unavailable", store.RebuildItem{Stage: store.StageFailed, NewPod: "x-3"}},
	{false, "Processing", "Scaling out a new pod: , status: Processing", store.RebuildItem{}},
}

func TestRebuildProgress(t *testing.T) {
	for _, test := range progressCases {
		request := convert[*store.Request](t, manifest("operations", "v1alpha1", store.KindRequest, "", fmt.Sprintf(`
spec: {type: RebuildInstance, rebuildFrom: [{componentName: sql, inPlace: %t, instances: [{name: x-0}]}]}
status: {components: {sql: {progressDetails: [{objectKey: Pod/x-01, status: Failed}, {objectKey: Pod/x-0, status: %s, message: %q}]}}}`,
			test.inPlace, test.status, test.message)))
		want := test.want
		want.Part, want.Instance = "sql", "x-0"
		assert.Equal(t, []store.RebuildItem{want}, request.Rebuilds, test.message)
	}
}

func TestRestores(t *testing.T) {
	for name, test := range map[string]struct {
		prepare, actions string
		want             store.Restore
	}{
		"after the database is ready": {prepare: "null", actions: "postReady: [{status: Completed}]"},
		"of a rebuild": {
			"{volumeClaimRestorePolicy: Serial, schedulingSpec: {nodeName: a}, volumeClaims: [{metadata: {name: data}}, {metadata: {name: log}}]}",
			"prepareData: [{status: Processing}]",
			store.Restore{PreparesData: true, Serial: true, Policy: store.Policy{NodeName: "a"}, Targets: [][]string{{"data", "log"}}},
		},
		"of an instance template": {
			`{volumeClaims: [{metadata: {name: all}}], volumeClaimsTemplate: {replicas: 2, startingIndex: 5,
  templates: [{metadata: {name: data, labels: {apps.kubeblocks.io/instance-template: big}}}, {metadata: {name: log}}]}}`,
			"prepareData: [{status: Processing}, {status: Failed}]",
			store.Restore{
				PreparesData: true, Progressed: true, Template: "big", Targets: [][]string{{"all", "data-5", "log-5"}, {"all", "data-6", "log-6"}},
			},
		},
		"of the populator": {
			"{dataSourceRef: {volumeSource: data}}", "prepareData: [{status: Completed}]", store.Restore{PreparesData: true, Progressed: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := test.want
			want.Meta, want.Phase, want.Backup = store.Meta{Namespace: "db", Name: "x"}, "Running", backupKey("prod", "b")
			assert.Equal(t, &want, convert[*store.Restore](t, manifest("dataprotection", "v1alpha1", store.KindRestore, "",
				fmt.Sprintf("spec: {backup: {name: b, namespace: prod}, prepareDataConfig: %s}\nstatus: {phase: Running, actions: {%s}}",
					test.prepare, test.actions))))
		})
	}

	_, err := newTestConverter().Convert(parse(t, manifest("dataprotection", "v1alpha1", store.KindRestore, "",
		"spec: {prepareDataConfig: {volumeClaimsTemplate: {replicas: 2147483647, templates: [{}]}}}")))
	require.ErrorContains(t, err, "more than 10000 claims")
}
