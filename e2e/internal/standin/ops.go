package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
)

const requestFinalizer = "opsrequest.kubeblocks.io/finalizer"

func (m *Manager) syncRequest(ops *kb.OpsRequest) {
	// Deleting a running request does not stop it.
	if ops.DeletionTimestamp != nil && ops.Status.Phase != kb.Running {
		release(m.requests, ops, requestFinalizer)
		return
	}
	if ops.Ended() || !hold(m.requests, ops, requestFinalizer) {
		return
	}
	cluster := m.clusters.Get(ops.Namespace, ops.Spec.ClusterName)
	timeout := time.Duration(ops.Spec.TimeoutSeconds) * time.Second
	switch running := ops.Status.Phase == kb.Running; {
	case ops.Status.Phase == "":
		m.setRequestPhase(ops, kb.Pending)
	case cluster == nil && !running && ops.Spec.Restore != nil:
		m.createRestoredCluster(ops)
	case cluster == nil:
		m.setRequestPhase(ops, kb.Failed)
	case len(ops.OwnerReferences) == 0:
		m.adopt(ops, cluster)
	case ops.Spec.Type == kb.OpsScale:
		m.scale(ops, cluster)
	case !running:
		m.setRequestPhase(ops, m.admit(ops, cluster))
	case timeout > 0 && m.loop.Elapsed(ops.Status.StartTimestamp.Time, timeout):
		m.setRequestPhase(ops, kb.Aborted) // Its pins stay.
	case ops.Spec.Type == kb.OpsRebuild:
		m.rebuild(ops, cluster)
	case ops.Spec.Type == kb.OpsSwitchover:
		m.switchOver(ops, cluster)
	case cluster.Status.Phase == kb.Running:
		m.setRequestPhase(ops, kb.Succeed)
	}
}

func (m *Manager) adopt(ops *kb.OpsRequest, cluster *kb.Cluster) {
	m.requests.Edit(ops, func(o *kb.OpsRequest) {
		o.Labels = merged(o.Labels, map[string]string{kb.LabelInstance: cluster.Name, kb.LabelOpsType: o.Spec.Type})
		o.OwnerReferences = kb.Clusters.Owner(cluster)
		o.OwnerReferences[0].Controller, o.OwnerReferences[0].BlockOwnerDeletion = nil, nil
	})
}

// admit gives the phase that follows Pending. Requests for one cluster queue, unless forced.
func (m *Manager) admit(ops *kb.OpsRequest, cluster *kb.Cluster) string {
	if ops.Spec.Type == kb.OpsSwitchover && cluster.Status.Phase != kb.Running {
		return kb.Failed
	}
	if ops.Spec.Type != kb.OpsRebuild {
		return kb.Running
	}
	if !ops.Spec.Force && slices.ContainsFunc(m.requests.All(), func(o *kb.OpsRequest) bool {
		return o.Namespace == ops.Namespace && o.Spec.ClusterName == cluster.Name && o.Status.Phase == kb.Running
	}) {
		return kb.Pending
	}
	if !m.canRebuild(ops) {
		return kb.Failed
	}
	return kb.Running
}

func (m *Manager) setRequestPhase(ops *kb.OpsRequest, phase string) {
	m.requests.EditStatus(ops, func(o *kb.OpsRequest) {
		o.Status.Phase = phase
		if phase == kb.Running {
			o.Status.StartTimestamp = metav1.Now()
		}
		if o.Ended() {
			o.Status.CompletionTimestamp = metav1.Now()
		}
	})
}

func (m *Manager) failRequest(ops *kb.OpsRequest, message string) {
	m.requests.EditStatus(ops, func(o *kb.OpsRequest) {
		o.Status.Phase, o.Status.CompletionTimestamp = kb.Failed, metav1.Now()
		o.Status.Conditions = []metav1.Condition{
			{Type: kb.Failed, Status: metav1.ConditionFalse, Reason: "OpsRequestFailed", Message: message, LastTransitionTime: metav1.Now()},
		}
	})
}

func (m *Manager) createRestoredCluster(ops *kb.OpsRequest) {
	from := ops.Spec.Restore
	backup := m.backups.Get(cmp.Or(from.BackupNamespace, ops.Namespace), from.BackupName)
	cluster := &kb.Cluster{}
	if backup == nil {
		m.failRequest(ops, fmt.Sprintf("backup %s not found in namespace %s", from.BackupName, cmp.Or(from.BackupNamespace, ops.Namespace)))
		return
	}
	if backup.Status.Phase != kb.Completed || json.Unmarshal([]byte(backup.Annotations[kb.AnnotationSnapshot]), cluster) != nil {
		m.setRequestPhase(ops, kb.Failed)
		return
	}
	cluster.Namespace, cluster.Name = ops.Namespace, ops.Spec.ClusterName
	setJSONAnnotation(&cluster.ObjectMeta, kb.AnnotationRestore, map[string]kb.RestoreSource{
		restoreKey(backup.Labels): {
			Namespace:           backup.Namespace,
			Name:                backup.Name,
			VolumeRestorePolicy: cmp.Or(from.VolumeRestorePolicy, kb.Parallel),
		},
	})
	// Instance templates keep the old name: the fault.
	renameInstance(cluster.Spec.SchedulingPolicy, cluster.Name)
	for i, component := range cluster.Spec.ComponentSpecs {
		cluster.Spec.ComponentSpecs[i].OfflineInstances = nil
		renameInstance(component.SchedulingPolicy, cluster.Name)
	}
	for _, sharding := range cluster.Spec.Shardings {
		renameInstance(sharding.Template.SchedulingPolicy, cluster.Name)
	}
	m.clusters.Ensure(cluster)
}

// renameInstance knows one label only, and replaces whatever value it had.
func renameInstance(policy *kb.SchedulingPolicy, cluster string) {
	for _, selector := range policy.Selectors() {
		if _, has := selector.MatchLabels[kb.LabelInstance]; has {
			selector.MatchLabels[kb.LabelInstance] = cluster
		}
		for i, expression := range selector.MatchExpressions {
			if expression.Key == kb.LabelInstance {
				selector.MatchExpressions[i].Values = []string{cluster}
			}
		}
	}
}
