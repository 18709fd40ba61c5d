package standin

import "github.com/berth/berth/e2e/internal/kb"

// scale adds replicas, and takes them away again if the request is cancelled. It neither queues nor times out.
func (m *Manager) scale(ops *kb.OpsRequest, cluster *kb.Cluster) {
	cancelling := ops.Status.Phase == kb.Cancelling
	switch {
	case ops.Status.LastConfiguration.Components == nil:
		m.saveReplicas(ops, cluster)
	case ops.Status.Phase == kb.Pending:
		m.setRequestPhase(ops, kb.Running)
	case ops.Spec.Cancel && !cancelling:
		m.setRequestPhase(ops, kb.Cancelling)
	case !m.setReplicas(ops, cluster, cancelling):
	case cancelling:
		m.setRequestPhase(ops, kb.Cancelled)
	default:
		m.setRequestPhase(ops, kb.Succeed)
	}
}

func (m *Manager) saveReplicas(ops *kb.OpsRequest, cluster *kb.Cluster) {
	found := map[string]kb.LastComponent{}
	for _, component := range cluster.Spec.ComponentSpecs {
		found[component.Name] = kb.LastComponent{Replicas: component.Replicas}
	}
	m.requests.EditStatus(ops, func(o *kb.OpsRequest) { o.Status.LastConfiguration.Components = found })
}

// setReplicas reports whether the Cluster is Running with the replicas that the request wants, or else found.
func (m *Manager) setReplicas(ops *kb.OpsRequest, cluster *kb.Cluster, asFound bool) bool {
	wanted := map[string]int32{}
	for _, scaling := range ops.Spec.Scaling {
		wanted[scaling.ComponentName] = ops.Status.LastConfiguration.Components[scaling.ComponentName].Replicas
		if !asFound {
			wanted[scaling.ComponentName] += scaling.ScaleOut.ReplicaChanges
		}
	}
	for i, component := range cluster.Spec.ComponentSpecs {
		if replicas, named := wanted[component.Name]; named && replicas != component.Replicas {
			m.clusters.Edit(cluster, func(c *kb.Cluster) { c.Spec.ComponentSpecs[i].Replicas = replicas })
			return false
		}
	}
	return cluster.Status == kb.Status{Phase: kb.Running, ObservedGeneration: cluster.Generation}
}
