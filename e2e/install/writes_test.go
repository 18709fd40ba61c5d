package install_test

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/berth/berth/e2e/internal/controlplane"
)

const (
	ofKubeBlocks = `labels: {app.kubernetes.io/managed-by: kubeblocks}`
	container    = `containers: [{name: main, image: first}]`
	inherited    = `{affinity: {podAntiAffinity: {selects: old}}, nodeName: n1}`
)

func ownedBy(kind string) string {
	return fmt.Sprintf(`ownerReferences: [{apiVersion: v1, kind: %s, name: owner, uid: owner}]`, kind)
}

// targets are what the writes go to, by name. A status is written after the object.
var targets = map[string]string{
	"stranger":  `{apiVersion: v1, kind: Pod, metadata: {` + ownedBy("StatefulSet") + `}, spec: {` + container + `}}`,
	"helper":    `{apiVersion: v1, kind: Pod, metadata: {` + ownedBy("Job") + `, ` + ofKubeBlocks + `}, spec: {` + container + `}}`,
	"unstarted": `{apiVersion: v1, kind: Pod, metadata: {` + ownedBy("InstanceSet") + `, ` + ofKubeBlocks + `}, spec: {` + container + `}}`,
	"running": `{apiVersion: v1, kind: Pod, metadata: {` + ownedBy("InstanceSet") + `, ` + ofKubeBlocks + `},
		spec: {nodeName: n1, ` + container + `}, status: {phase: Running}}`,
	"unbound": `{apiVersion: v1, kind: PersistentVolumeClaim, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}`,
	"bound": `{apiVersion: v1, kind: PersistentVolumeClaim,
		spec: {volumeName: v, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}`,
	"cluster": `{apiVersion: apps.kubeblocks.io/v1, kind: Cluster, spec: {terminationPolicy: Delete, schedulingPolicy: ` + inherited + `,
		componentSpecs: [{name: a, replicas: 3}, {name: b, instances: [{name: large, schedulingPolicy: ` + inherited + `}]}],
		shardings: [{name: s, shards: 3, template: {schedulingPolicy: ` + inherited + `}}]}}`,
	"willing": `{apiVersion: apps.kubeblocks.io/v1, kind: Cluster, metadata: {annotations: {berth/recover: "true"}},
		spec: {componentSpecs: [{name: a, replicas: 3}]}}`,
	"moving": `{apiVersion: apps.kubeblocks.io/v1, kind: Cluster, metadata: {annotations: {berth/move: begun}},
		spec: {componentSpecs: [{name: a, replicas: 3}, {name: b, replicas: 2, offlineInstances: [b-0, b-1]}, {name: c, replicas: 1}],
		shardings: [{name: s, shards: 3, template: {replicas: 2}}]}}`,
	"ours": `{apiVersion: operations.kubeblocks.io/v1alpha1, kind: OpsRequest, metadata: {labels: {berth/made-for: move}},
		spec: {type: RebuildInstance}}`,
	"theirs":   `{apiVersion: operations.kubeblocks.io/v1alpha1, kind: OpsRequest, spec: {type: RebuildInstance}}`,
	"hold":     `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {labels: {berth/made-for: drain}}, spec: ` + holding + `}`,
	"budget":   `{apiVersion: policy/v1, kind: PodDisruptionBudget, spec: ` + holding + `}`,
	"workload": `{apiVersion: workloads.kubeblocks.io/v1, kind: InstanceSet, spec: {replicas: 3}}`,
	"backup":   `{apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: Backup, spec: {retentionPeriod: 7d}}`,
	"stuck":    `{apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: Restore, spec: {prepareDataConfig: {}}}`,
	"finished": `{apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: Restore,
		spec: {prepareDataConfig: {}}, status: {phase: Completed}}`,
}

// write is "create MANIFEST", "delete TARGET" or "patch TARGET PATH JSON …". The JSON null removes a field.
type write string

func helperPod(spec string) write {
	return write(`create {apiVersion: v1, kind: Pod, metadata: {name: new, ` + ownedBy("OpsRequest") + `}, spec: {` + spec + `}}`)
}

func request(purpose, spec string) write {
	return write(`create {apiVersion: operations.kubeblocks.io/v1alpha1, kind: OpsRequest,
		metadata: {name: new, labels: {berth/made-for: ` + purpose + `}}, spec: ` + spec + `}`)
}

var ownWrites = []write{
	`patch helper /spec/tolerations/- {"operator":"Exists"}`,
	`delete unstarted`,
	`delete stuck`,
	`patch unbound /metadata/annotations {"volume.kubernetes.io/selected-node":"n1"}`,
	`patch cluster /metadata/annotations {"berth/repairs":"{}"}`,
	`patch cluster /spec/schedulingPolicy/affinity/podAntiAffinity/selects "new"`,
	`patch cluster /spec/componentSpecs/1/instances/0/schedulingPolicy/affinity/podAntiAffinity/selects "new"`,
	`patch cluster /spec/shardings/0/template/schedulingPolicy/affinity/podAntiAffinity/selects "new"`,
	`patch workload /metadata/annotations {"workloads.kubeblocks.io/node-selector-once":"{}"}`,
	helperPod(container + `, volumes: [{name: data, persistentVolumeClaim: {claimName: rebuild-1}}]`),
}

// foreignWrites are within berth's rights. Each has a part of the message with which the policy refuses it.
var foreignWrites = map[write]string{
	`patch helper /spec/containers/0/image "second"`:                                    "only the tolerations",
	`patch stranger /spec/tolerations/- {"operator":"Exists"}`:                          "only the tolerations",
	`patch running /spec/tolerations/- {"operator":"Exists"}`:                           "only the tolerations",
	`patch helper /metadata/labels/app "web"`:                                           "no label",
	`patch bound /metadata/finalizers []`:                                               "no label",
	`patch bound /metadata/annotations {"volume.kubernetes.io/selected-node":"n1"}`:     "claim that has no volume",
	`patch cluster /metadata/annotations {"berth/recover":"true"}`:                      "only the annotations",
	`patch cluster /spec/terminationPolicy "WipeOut"`:                                   "spec of a Cluster",
	`patch cluster /spec/componentSpecs/0/replicas 0`:                                   "spec of a Cluster",
	`patch cluster /spec/componentSpecs/0/env []`:                                       "spec of a Cluster",
	`patch cluster /spec/componentSpecs [{"name":"a","replicas":3}]`:                    "spec of a Cluster",
	`patch cluster /spec/componentSpecs/1/instances/0/schedulingPolicy/nodeName "mine"`: "spec of a Cluster",
	`patch cluster /spec/shardings/0/shards 1`:                                          "spec of a Cluster",
	`patch workload /spec/replicas 0`:                                                   "spec of this kind",
	`patch backup /spec/retentionPeriod "1m"`:                                           "spec of this kind",
	`delete stranger`: "deletes only a database pod",
	`delete helper`:   "deletes only a database pod",
	`delete running`:  "deletes only a database pod",
	`delete finished`: "deletes only a Restore",
	`create {apiVersion: v1, kind: Pod, metadata: {name: new}, spec: {` + container + `}}`:              "only a rebuild's helper",
	helperPod(container + `, serviceAccountName: kubeblocks`):                                           "default service account",
	helperPod(container + `, volumes: [{name: a, secret: {secretName: a}}]`):                            "default service account",
	helperPod(container + `, volumes: [{name: a, hostPath: {path: /}}]`):                                "default service account",
	helperPod(container + `, volumes: [{name: a, persistentVolumeClaim: {claimName: db}}]`):             "default service account",
	helperPod(container + `, volumes: [{name: a, projected: {sources: [{secret: {name: a}}]}}]`):        "default service account",
	helperPod(`containers: [{name: a, image: a, envFrom: [{secretRef: {name: a}}]}]`):                   "default service account",
	helperPod(container + `, hostPID: true`):                                                            "no access to its host",
	helperPod(`containers: [{name: a, image: a, securityContext: {capabilities: {add: [SYS_ADMIN]}}}]`): "no access to its host",
	`create {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: other}}`:                 "only its own Lease",
}

func (n namespace) objects(client dynamic.Interface, manifest string) (dynamic.ResourceInterface, *unstructured.Unstructured) {
	n.t.Helper()
	decoded, err := controlplane.Decode([]byte("---\n" + strings.ReplaceAll(manifest, "\t", " ")))
	require.NoError(n.t, err, manifest)
	resource, _ := meta.UnsafeGuessKindToResource(decoded[0].GroupVersionKind())
	return client.Resource(resource).Namespace(n.name), decoded[0]
}

func (n namespace) createTargets() {
	n.t.Helper()
	for name, manifest := range targets {
		objects, object := n.objects(n.Dynamic, manifest)
		object.SetName(name)
		created, err := objects.Create(n.t.Context(), object, metav1.CreateOptions{})
		require.NoError(n.t, err, name)
		if status, has := object.Object["status"]; has {
			created.Object["status"] = status
			_, err = objects.UpdateStatus(n.t.Context(), created, metav1.UpdateOptions{})
			require.NoError(n.t, err, name)
		}
	}
}

// try makes a write as a dry run.
func (n namespace) try(client dynamic.Interface, w write) (err error) {
	n.t.Helper()
	ctx, dryRun := n.t.Context(), []string{metav1.DryRunAll}
	verb, rest, _ := strings.Cut(string(w), " ")
	if verb == "create" {
		objects, object := n.objects(client, rest)
		_, err = objects.Create(ctx, object, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	words := strings.Fields(rest)
	objects, _ := n.objects(client, targets[words[0]])
	if verb == "delete" {
		return objects.Delete(ctx, words[0], metav1.DeleteOptions{DryRun: dryRun})
	}
	var steps []string
	for pair := range slices.Chunk(words[1:], 2) {
		op := "add"
		if pair[1] == "null" {
			op = "remove"
		}
		steps = append(steps, fmt.Sprintf(`{"op":%q,"path":%q,"value":%s}`, op, pair[0], pair[1]))
	}
	patch := []byte("[" + strings.Join(steps, ",") + "]")
	_, err = objects.Patch(ctx, words[0], types.JSONPatchType, patch, metav1.PatchOptions{DryRun: dryRun})
	return err
}

func (n namespace) requireWritesAreHeld(outside namespace) {
	t := n.t
	n.createTargets()
	outside.createTargets()
	notes := n.helm("install", "held", chart, "--set", "namespaces={"+n.name+"},recoverAfter=30m")
	assert.Contains(t, notes, "berth WILL WRITE in the namespaces "+n.name+" ")
	assert.Contains(t, notes, "The ValidatingAdmissionPolicy held-berth-writes holds")
	account, err := n.ServiceAccountConfig(t.Context(), n.name, "held-berth")
	require.NoError(t, err)
	berth := dynamic.NewForConfigOrDie(account)
	const probe = write("delete stranger")
	require.Eventually(t, func() bool {
		err := n.try(berth, probe)
		return err != nil && strings.Contains(err.Error(), foreignWrites[probe])
	}, patience, pace, "the policy is in force")

	for _, w := range slices.Concat(ownWrites, movesWrites) {
		require.NoError(t, n.try(berth, w), w)
		require.ErrorContains(t, outside.try(berth, w), `cannot `, "in a namespace that is not followed: %s", w)
	}
	foreign := maps.Clone(foreignWrites)
	maps.Copy(foreign, foreignToMoves)
	for w, message := range foreign {
		err := n.try(berth, w)
		require.ErrorContains(t, err, message, w)
		assert.True(t, apierrors.IsForbidden(err), w)
		require.NoError(t, n.try(n.Dynamic, w), "the policy binds nobody else: %s", w)
	}

	refusedVolumes := n.requireVolumesAreHeld(berth, outside)
	n.requireScriptsAreHeld(account, outside)
	n.requireBudgetsAreHeld(berth)
	n.requireMovesAreOptedInto(berth, account)

	t.Log("the control: RBAC alone allows each of them")
	notes = n.helm("upgrade", "held", chart, "--reuse-values", "--set", "writePolicy.enabled=false,recoverAfter=30m")
	assert.Contains(t, notes, "Only RBAC limits those writes")
	require.Eventually(t, func() bool { return n.try(berth, probe) == nil }, patience, pace, "the policy is gone")
	n.requireRight("held-berth", patchVolumes, true)
	for w := range foreign {
		require.NoError(t, n.try(berth, w), w)
	}
	for _, patch := range refusedVolumes {
		require.NoError(t, patch())
	}
	for _, command := range foreignCommands() {
		require.ErrorContains(t, n.exec(account, http.MethodPost, command), admitted)
	}
}
