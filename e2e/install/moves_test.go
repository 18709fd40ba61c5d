package install_test

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

const (
	record    = ` /metadata/annotations/berth~1move "next"`
	step      = `patch moving` + record + ` `
	inPlace   = `rebuildFrom: [{inPlace: true, instances: [{name: a-0}]}]`
	holding   = `{minAvailable: 2, selector: {matchLabels: {workloads.kubeblocks.io/instance: a}}}`
	onlyOwn   = "only the switchover of a move"
	onlySpec  = "spec of a Cluster"
	noScripts = "only its own scripts"
	// admitted is what the API server says once admission has let a command through. It connects to nothing.
	admitted = "does not have a host assigned"
)

var patchVolumes = authorizationv1.ResourceAttributes{Verb: "patch", Resource: "persistentvolumes"}

func made(kind, purpose, spec string) write {
	return write(`create {` + kind + `, metadata: {name: new, labels: {berth/made-for: ` + purpose + `}}, spec: ` + spec + `}`)
}

const (
	backup = "apiVersion: dataprotection.kubeblocks.io/v1alpha1, kind: Backup"
	budget = "apiVersion: policy/v1, kind: PodDisruptionBudget"
)

var movesWrites = []write{
	made(backup, "drain", `{backupPolicyName: p, backupMethod: m, deletionPolicy: Delete, retentionPeriod: 3d}`),
	request("drain", `{type: RebuildInstance, force: true, rebuildFrom: [{inPlace: true, backupName: b, instances: [{name: a-0}]}]}`),
	`patch willing` + record,
	step,
	step + `/spec/componentSpecs/0/replicas 4`,
	step + `/spec/componentSpecs/0/replicas 2`,
	step + `/spec/componentSpecs/0/replicas 2 /spec/componentSpecs/0/offlineInstances ["a-1"]`,
	step + `/spec/componentSpecs/1/replicas 3 /spec/componentSpecs/1/offlineInstances ["b-1"]`,
	`patch moving /metadata/annotations/berth~1move null`,
	`patch ours /spec/timeoutSeconds 1 /spec/ttlSecondsAfterUnsuccessfulCompletion 60`,
	request("recovery", `{type: RebuildInstance, `+inPlace+`}`),
	request("move", `{type: RebuildInstance, force: true, `+inPlace+`}`),
	request("move", `{type: Switchover, switchover: [{instanceName: a-0}]}`),
}

var foreignToMoves = map[write]string{
	`patch cluster /metadata/annotations {"berth/move":"begun"}`:                                    "has opted in",
	`patch willing` + record + ` /spec/componentSpecs/0/replicas 2`:                                 onlySpec,
	`patch moving /spec/componentSpecs/0/replicas 2`:                                                onlySpec,
	step + `/spec/componentSpecs/0/replicas 1`:                                                      onlySpec,
	step + `/spec/componentSpecs/2/replicas 0`:                                                      onlySpec,
	step + `/spec/componentSpecs/0/offlineInstances ["a-1"]`:                                        onlySpec,
	step + `/spec/componentSpecs/0/replicas 4 /spec/componentSpecs/0/offlineInstances ["a-1"]`:      onlySpec,
	step + `/spec/componentSpecs/0/replicas 2 /spec/componentSpecs/0/offlineInstances ["0","1"]`:    onlySpec,
	step + `/spec/componentSpecs/1/replicas 3 /spec/componentSpecs/1/offlineInstances null`:         onlySpec,
	step + `/spec/componentSpecs/0/replicas 2 /spec/componentSpecs/1/replicas 1`:                    onlySpec,
	step + `/spec/componentSpecs/0/replicas 2 /spec/componentSpecs/0/env []`:                        onlySpec,
	step + `/spec/componentSpecs/0/replicas 2 /spec/componentSpecs/2 null`:                          onlySpec,
	step + `/spec/componentSpecs/0/replicas 2 /spec/terminationPolicy "WipeOut"`:                    onlySpec,
	step + `/spec/shardings/0/template/replicas 1`:                                                  onlySpec,
	`patch theirs /spec/timeoutSeconds 1`:                                                           "spec of this kind",
	`patch ours /spec/timeoutSeconds 1 /spec/force true`:                                            "spec of this kind",
	made(backup, "other", `{backupMethod: m}`):                                                      "only a plain Backup",
	made(backup, "move", `{parameters: []}`):                                                        "only a plain Backup",
	request("move", `{type: Stop}`):                                                                 onlyOwn,
	request("other", `{type: Switchover}`):                                                          onlyOwn,
	request("move", `{type: Switchover, force: true}`):                                              onlyOwn,
	request("recovery", `{type: RebuildInstance, force: true, `+inPlace+`}`):                        onlyOwn,
	request("move", `{type: RebuildInstance, rebuildFrom: [{instances: [{name: a-0}]}]}`):           onlyOwn,
	request("move", `{type: RebuildInstance, rebuildFrom: [{inPlace: true, instances: [{}, {}]}]}`): onlyOwn,
}

// requireVolumesAreHeld returns the patches that the policy has refused.
func (n namespace) requireVolumesAreHeld(berth dynamic.Interface, outside namespace) (refused []func() error) {
	t := n.t
	const (
		retain  = `{"metadata":{"annotations":{"berth/retained":"true"}},"spec":{"persistentVolumeReclaimPolicy":"Retain"}}`
		release = `{"metadata":{"annotations":{"berth/retained":null}},"spec":{"persistentVolumeReclaimPolicy":"Delete"}}`
		reserve = `{"spec":{"claimRef":{"uid":null}}}`
	)
	resource := corev1.SchemeGroupVersion.WithResource("persistentvolumes")
	for i, c := range []struct {
		namespace, policy, annotations, patch string
		allowed                               bool
	}{
		{n.name, "Delete", "", retain, true},
		{n.name, "Retain", `berth/retained: "true"`, retain, true},
		{n.name, "Retain", `berth/retained: "true"`, release, true},
		{n.name, "Retain", "", release, false},
		{n.name, "Retain", "", retain, false},
		{n.name, "Delete", "", `{"spec":{"persistentVolumeReclaimPolicy":"Retain","claimRef":null}}`, false},
		{outside.name, "Delete", "", retain, false},
		{n.name, "Retain", "", reserve, true},
		{n.name, "Retain", "", `{"spec":{"claimRef":{"uid":null,"name":"another"}}}`, false},
		{n.name, "Retain", "", `{"spec":{"claimRef":null}}`, false},
		{outside.name, "Retain", "", reserve, false},
	} {
		_, volume := n.objects(n.Dynamic, fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: v%d, annotations: {%s}},
			spec: {capacity: {storage: 1}, accessModes: [ReadWriteOnce], csi: {driver: disk, volumeHandle: v},
			persistentVolumeReclaimPolicy: %s, claimRef: {namespace: %s, name: data, uid: gone}}}`, i, c.annotations, c.policy, c.namespace))
		_, err := n.Dynamic.Resource(resource).Create(t.Context(), volume, metav1.CreateOptions{})
		require.NoError(t, err)
		_, err = n.Dynamic.Resource(resource).Patch(t.Context(), volume.GetName(), types.MergePatchType,
			[]byte(`{"status":{"phase":"Released"}}`), metav1.PatchOptions{}, "status")
		require.NoError(t, err)
		patch := func() error {
			options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
			_, err := berth.Resource(resource).Patch(t.Context(), volume.GetName(), types.MergePatchType, []byte(c.patch), options)
			return err
		}
		if c.allowed {
			require.NoError(t, patch(), "%+v", c)
		} else {
			require.ErrorContains(t, patch(), "only sets a volume to Retain", "%+v", c)
			refused = append(refused, patch)
		}
	}
	return refused
}

// exec asks for a command in a pod that has no node. A WebSocket comes as a GET, and SPDY as a POST.
func (n namespace) exec(account *rest.Config, method string, options corev1.PodExecOptions) error {
	options.Stdout = true
	return kubernetes.NewForConfigOrDie(account).CoreV1().RESTClient().Verb(method).Namespace(n.name).Resource("pods").Name("unstarted").
		SubResource("exec").VersionedParams(&options, scheme.ParameterCodec).Do(n.t.Context()).Error()
}

func ownCommand(program string) corev1.PodExecOptions {
	return corev1.PodExecOptions{Command: fsm.CommandOf(model.Exec{Program: program, Args: []string{"a", "b"}})}
}

func foreignCommands() []corev1.PodExecOptions {
	script, own := fsm.Programs()["redis-ask"], ownCommand("redis-ask").Command
	return []corev1.PodExecOptions{
		{},
		{Command: []string{"date"}},
		{Command: []string{"sh", "-c", "date", "berth"}},
		{Command: []string{"sh", "-c", script + "date", "berth"}},
		{Command: []string{"echo", "-c", script, "berth"}},
		{Command: []string{"sh", "-s", script, "berth"}},
		{Command: []string{"sh", "-c", script}},
		{Command: own, Stdin: true},
		{Command: own, TTY: true},
	}
}

func (n namespace) requireScriptsAreHeld(account *rest.Config, outside namespace) {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		for program := range fsm.Programs() {
			require.ErrorContains(n.t, n.exec(account, method, ownCommand(program)), admitted, program)
		}
		require.ErrorContains(n.t, outside.exec(account, method, ownCommand("redis-ask")), "cannot ")
		for _, command := range foreignCommands() {
			require.ErrorContains(n.t, n.exec(account, method, command), noScripts, command)
			require.ErrorContains(n.t, n.exec(n.Config, method, command), admitted, "the policy binds nobody else")
		}
	}
}

func (n namespace) requireBudgetsAreHeld(berth dynamic.Interface) {
	t := n.t
	const anyCluster = `patch cluster /metadata/annotations {"berth/move":"begun"}`
	require.ErrorContains(t, n.try(berth, "delete hold"), "cannot ")
	n.helm("upgrade", "held", chart, "--reuse-values", "--set", "onDrain=move")
	require.Eventually(t, func() bool {
		return n.try(berth, anyCluster) == nil && n.try(berth, "delete hold") == nil
	}, patience, pace, "the wider policy and Role are in force")
	require.NoError(t, n.try(berth, made(budget, "drain", holding)))
	for _, w := range []write{"delete budget", made(budget, "other", holding), made(budget, "drain", `{minAvailable: 2, selector: {}}`)} {
		require.ErrorContains(t, n.try(berth, w), "only its own PodDisruptionBudgets", w)
	}
	for name, allowed := range map[string]bool{"hold": true, "budget": false} {
		budgets, replacement := n.objects(berth, strings.Replace(targets["hold"], "minAvailable: 2", "minAvailable: 1", 1))
		stored, err := budgets.Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(t, err)
		replacement.SetName(name)
		replacement.SetResourceVersion(stored.GetResourceVersion())
		replacement.SetAnnotations(map[string]string{"berth/on-drain": "move"})
		_, err = budgets.Update(t.Context(), replacement, metav1.UpdateOptions{DryRun: []string{metav1.DryRunAll}})
		require.Equal(t, allowed, err == nil, "%s: %v", name, err)
	}
	n.requireBerthWorks(n.template("held-berth").Spec, "held-berth")
}

// requireMovesAreOptedInto covers the rights that a move shares with the repairs: only the policy withholds those.
func (n namespace) requireMovesAreOptedInto(berth dynamic.Interface, account *rest.Config) {
	t := n.t
	n.helm("upgrade", "held", chart, "--reuse-values", "--set", "moveStarted=true,recoverAfter=,onDrain=off")
	n.requireRight("held-berth", patchVolumes, false)
	require.Eventually(t, func() bool {
		return n.try(berth, step) != nil && n.try(berth, request("move", `{type: Switchover}`)) != nil
	}, patience, pace, "the narrower policy and Role are in force")
	for _, w := range movesWrites {
		require.ErrorContains(t, n.try(berth, w), "forbidden", w)
	}
	for program := range fsm.Programs() {
		want := noScripts
		if strings.HasSuffix(program, "-ask") {
			want = admitted
		}
		require.ErrorContains(t, n.exec(account, http.MethodGet, ownCommand(program)), want, program)
	}
}
