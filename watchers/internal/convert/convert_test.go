package convert

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/facttest"
)

const secret = facttest.Secret

func newTestConverter() *Converter {
	return New(labels.SelectorFromSet(labels.Set{"app.kubernetes.io/name": "kubeblocks"}))
}

func parse(t testing.TB, manifest string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(t, utilyaml.Unmarshal([]byte(manifest), &object.Object))
	return object
}

// convert also checks what holds of every fact.
func convert[F store.Fact](t testing.TB, manifest string) F {
	t.Helper()
	object := parse(t, manifest)
	fact, err := newTestConverter().Convert(object)
	require.NoError(t, err)
	require.NotContains(t, requireSameWhenReduced(t, object, fact), secret)
	require.NotContains(t, facttest.RequireReplayable(t, fact), secret)
	return fact.(F)
}

func TestBuiltInKinds(t *testing.T) {
	named := store.Meta{Name: "x"}
	inDB := store.Meta{Namespace: "db", Name: "x"}
	for name, test := range map[string]struct {
		manifest string
		want     store.Fact
	}{
		"an ignored namespace that is being deleted": {
			`{apiVersion: v1, kind: Namespace, metadata: {name: x, uid: u, labels: {b: "2", a: "1"}, annotations: {berth/ignore: ""},
			  creationTimestamp: "1970-01-01T00:01:00Z", deletionTimestamp: "1970-01-01T00:02:00Z"}}`,
			&store.Namespace{Meta: store.Meta{Name: "x", UID: "u", Created: 60, Deleting: true, Ignored: true}, Labels: "a=1,b=2"},
		},
		"a rebuilt claim": {
			`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, annotations: {operations.kubeblocks.io/rebuild-from: r}}}`,
			&store.Claim{Meta: named, RebuiltBy: "r"},
		},
		"the default class": {
			`{apiVersion: storage.k8s.io/v1, kind: StorageClass,
			  metadata: {name: x, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}}`,
			&store.StorageClass{Meta: named, Default: true},
		},
		"a driver's topology": {
			`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: x}, spec: {drivers: [{name: a, topologyKeys: [zone]}, {name: b}]}}`,
			&store.CSINode{Meta: named, Drivers: []string{"a", "b"}, TopologyKeys: map[string][]string{"a": {"zone"}}},
		},
		"ignore set to false": {
			`{apiVersion: v1, kind: Namespace, metadata: {name: x, annotations: {berth/ignore: "false"}}}`,
			&store.Namespace{Meta: named},
		},
		"a node": {
			`{apiVersion: v1, kind: Node, metadata: {name: x, labels: {a: b}},
			  spec: {unschedulable: true, taints: [{key: k, effect: NoExecute, timeAdded: "2026-01-01T00:00:00Z"}]},
			  status: {allocatable: {cpu: 1500m, memory: 1Ki, pods: "110", example.com/gpu: "2"}, conditions: [{type: Ready, status: "True"}]}}`,
			&store.Node{
				Meta: named, Labels: map[string]string{"a": "b"}, Taints: []corev1.Taint{{Key: "k", Effect: "NoExecute"}}, Cordoned: true, Ready: true,
				Allocatable: store.Resources{CPU: 1500, Memory: 1024, Other: map[corev1.ResourceName]int64{"example.com/gpu": 2}}, MaxPods: 110,
			},
		},
		"a silent node with empty fields": {
			`{apiVersion: v1, kind: Node, metadata: {name: x, labels: {}}, spec: {taints: []},
  status: {conditions: [{type: Ready, status: Unknown}]}}`,
			&store.Node{Meta: named},
		},
		"a Job counts pods that it has yet to tally": {
			`{apiVersion: batch/v1, kind: Job, metadata: {name: x, namespace: db,
			  ownerReferences: [{kind: Backup, name: a, uid: "1"}, {kind: Restore, name: b, uid: "2", controller: true}]},
			  status: {failed: 1, uncountedTerminatedPods: {failed: [a], succeeded: [b]}, conditions: [{type: Failed, status: "False"}]}}`,
			&store.Job{Meta: inDB, Owner: &store.Owner{Kind: store.KindRestore, Name: "b", UID: "2"}, Ended: 3},
		},
		"a finished Job": {
			`{apiVersion: batch/v1, kind: Job, metadata: {name: x, namespace: db},
  status: {succeeded: 1, conditions: [{type: Complete, status: "True"}]}}`,
			&store.Job{Meta: inDB, Ended: 1, Finished: true},
		},
		"a claim that names a volume is not yet bound": {
			`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, namespace: db, annotations: {volume.kubernetes.io/selected-node: n1}},
			  spec: {volumeName: pv, storageClassName: fast, accessModes: [ReadWriteOnce], selector: {}, resources: {requests: {storage: 1Ki}},
			  dataSourceRef: {kind: Backup, name: b, namespace: other}}}`,
			&store.Claim{
				Meta: inDB, Volume: "pv", SelectedNode: "n1", Source: &store.Key{Kind: store.KindBackup, Namespace: "other", Name: "b"},
				ClaimSpec: store.ClaimSpec{
					Class: "fast", AccessModes: []corev1.PersistentVolumeAccessMode{"ReadWriteOnce"}, Bytes: 1024, Selective: true,
				},
			},
		},
		"a lost claim with the beta class annotation": {
			`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x, namespace: db,
			  annotations: {pv.kubernetes.io/bind-completed: "yes", volume.beta.kubernetes.io/storage-class: old}},
			  spec: {volumeName: pv, accessModes: [], dataSource: {kind: VolumeSnapshot, name: s}}, status: {phase: Lost}}`,
			&store.Claim{
				Meta: inDB, ClaimSpec: store.ClaimSpec{Class: "old"}, Volume: "pv", Bound: true, Lost: true,
				Source: &store.Key{Kind: "VolumeSnapshot", Namespace: "db", Name: "s"},
			},
		},
		"a migrated volume": {
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: x, labels: {topology.kubernetes.io/zone: a__b, other: c}},
			  spec: {storageClassName: gp2, awsElasticBlockStore: {volumeID: v}}, status: {phase: Available}}`,
			&store.Volume{Meta: named, Offer: &store.Offer{}, Class: "gp2", Zones: "topology.kubernetes.io/zone=a__b", Driver: "ebs.csi.aws.com"},
		},
		"a local volume": {
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: x}, spec: {local: {path: /d},
			  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: k, operator: Exists, values: []}]}]}}}}`,
			&store.Volume{Meta: named, Affinity: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{
				{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: "k", Operator: "Exists"}}},
			}}},
		},
		"a hostPath volume that is tied to no node": {
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: x}, spec: {hostPath: {path: /d}}}`,
			&store.Volume{Meta: named, HostPath: true},
		},
		"a definition that declares a volume": {
			`{apiVersion: apps.kubeblocks.io/v1, kind: ComponentDefinition, metadata: {name: x}, spec: {volumes: [{name: data}]}}`,
			&store.ComponentDefinition{Meta: named, HasVolumes: true, Ordered: true, NoSwitchover: true, MinReplicas: 1, MaxReplicas: mostReplicas,
				Volumes: []string{"data"}, Usability: store.Usability{Served: "v1", Unmarked: true}},
		},
		"an incremental Backup": {
			`{apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: Backup, metadata: {name: x}, status: {parentBackupName: p}}`,
			&store.Backup{Meta: named, Parent: "p"},
		},
		"a restore by a command": {
			`{apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: ActionSet, metadata: {name: x},
			  spec: {restore: {postReady: [{exec: {command: [` + secret + `]}}]}}}`,
			&store.ActionSet{Meta: named, LoadsByExec: true},
		},
		"a storage class": {
			`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: x}, provisioner: p, volumeBindingMode: WaitForFirstConsumer,
			  parameters: {key: ` + secret + `}, allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [a]}]}]}`,
			&store.StorageClass{Meta: named, Provisioner: "p", WaitsForPod: true, AllowedTopologies: []corev1.TopologySelectorTerm{
				{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: "zone", Values: []string{"a"}}}},
			}},
		},
		"a driver": {
			`{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: x}, spec: {storageCapacity: true}}`,
			&store.CSIDriver{Meta: named, PublishesCapacity: true},
		},
		"a limit of zero is a limit": {
			`{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: x}, spec: {drivers: [{name: a, allocatable: {count: 0}}, {name: b}]}}`,
			&store.CSINode{Meta: named, Drivers: []string{"a", "b"}, Limits: map[string]int32{"a": 0}},
		},
		"the largest volume comes before the capacity": {
			`{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: x, namespace: db}, storageClassName: c,
			  nodeTopology: {}, capacity: 4Ki, maximumVolumeSize: 1Ki}`,
			&store.Capacity{Meta: inDB, Class: "c", Topology: &metav1.LabelSelector{}, Bytes: 1024, Total: new(int64(4096))},
		},
		"Longhorn's strict-local": {
			`{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: x}, provisioner: driver.longhorn.io,
			  parameters: {dataLocality: strict-local, key: ` + secret + `}}`,
			&store.StorageClass{Meta: named, Provisioner: "driver.longhorn.io", MadeOnAttach: true},
		},
		"an Available volume": {
			`{apiVersion: v1, kind: PersistentVolume, metadata: {name: x}, status: {phase: Available},
			  spec: {capacity: {storage: 1Ki}, volumeMode: Block, claimRef: {namespace: db, name: c}}}`,
			&store.Volume{Meta: named, Offer: &store.Offer{
				Bytes: 1024, Block: true, For: &store.Ref{Key: store.Key{Kind: store.KindClaim, Namespace: "db", Name: "c"}},
			}},
		},
		"an attachment": {
			`{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: x},
  spec: {attacher: d, nodeName: n1, source: {persistentVolumeName: pv}}}`,
			&store.Attachment{Meta: named, Node: "n1", Driver: "d", Volume: "pv"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, test.want, convert[store.Fact](t, "---\n"+test.manifest))
		})
	}
}

func TestEveryKeptKindConverts(t *testing.T) {
	assert.Len(t, conversions, len(store.Kinds()))
	// An Event is kept only for what it says.
	const object = "{apiVersion: %s, kind: %s, metadata: {name: x}, type: Warning, reason: Failed, involvedObject: {kind: Pod}}"
	for _, kept := range store.Kinds() {
		for _, group := range kept.Groups {
			for _, version := range []string{"v1", "v1alpha1"} {
				fact := convert[store.Fact](t, fmt.Sprintf(object, metav1.GroupVersion{Group: group, Version: version}, kept.Kind))
				assert.Equal(t, store.Key{Kind: kept.Kind, Name: "x"}, store.KeyOf(fact))
			}
		}
	}
}

func TestOtherKindsGiveNoFact(t *testing.T) {
	for _, manifest := range []string{
		"apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: x}",
		"apiVersion: velero.io/v1\nkind: Backup\nmetadata: {name: x}",
		"apiVersion: v1\nkind: Secret\nmetadata: {name: x}",
	} {
		fact, err := newTestConverter().Convert(parse(t, manifest))
		require.NoError(t, err)
		assert.Nil(t, fact)
	}
	fact, err := newTestConverter().Convert(&corev1.Secret{})
	require.NoError(t, err)
	assert.Nil(t, fact)
}

func TestErrorsNameTheCauseAndQuoteNoValue(t *testing.T) {
	const pod = "apiVersion: v1\nkind: Pod\n"
	for manifest, cause := range map[string]string{
		pod + "metadata: {name: x}\nspec: {containers: [{env: [{name: A, value: 31337}]}]}":             "spec.containers.env.value",
		pod + "metadata: {name: x}\nspec: {containers: [{ports: [{hostPort: 31337.5}]}]}":               "spec.containers.ports.hostPort",
		pod + "metadata: {name: x, creationTimestamp: " + secret + "}":                                  "a time",
		pod + "metadata: {name: x}\nspec: {containers: [{resources: {limits: {cpu: " + secret + "}}}]}": "a quantity",
		pod + "metadata: {}": "metadata.name",
		"apiVersion: apps.kubeblocks.io/v1\nkind: Cluster\nmetadata: {name: x}\nspec: {componentSpecs: " + secret + "}": "spec.componentSpecs",
	} {
		fact, err := newTestConverter().Convert(parse(t, manifest))
		require.ErrorContains(t, err, cause)
		assert.NotRegexp(t, secret+"|31337", err.Error())
		assert.Nil(t, fact)
	}
}

func TestAVastExponentIsRefusedOnlyInAQuantity(t *testing.T) {
	for _, amount := range []string{"1e999999999", "1E-999999999", " 1.5e+999999999 "} {
		_, err := newTestConverter().Convert(parse(t, manifest("apps", "v1", store.KindComponent, "",
			"spec: {resources: {limits: {cpu: '"+amount+"'}}}")))
		require.ErrorContains(t, err, "a quantity")
	}
	component := convert[*store.Component](t, manifest("apps", "v1", store.KindComponent,
		"labels: {hash: '1e999999999'}, annotations: {a: '>1234'}", "spec: {resources: {limits: {memory: '1e9'}}}"))
	assert.Equal(t, store.Labels("hash=1e999999999"), component.Labels)
	assert.Equal(t, int64(1e9), component.Requests.Memory)
}
