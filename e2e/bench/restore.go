package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/e2e/internal/lab"
	"github.com/berth/berth/e2e/internal/sim"
	"github.com/berth/berth/store"
)

// stuckRestore is a restore of three replicas onto zonal volumes. It inherited the rule that keeps them in different
// zones, which still names its source, and the source has a replica in each. To prove the repair, berth forecasts it.
func stuckRestore(namespace string) []store.Fact {
	const replicas = 3
	meta := func(name string) store.Meta {
		return store.Meta{Namespace: namespace, Name: name, UID: uidOf(name), Created: store.Seconds(epoch.Unix())}
	}
	owner := func(f store.Fact) *store.Owner {
		return &store.Owner{Kind: f.Kind(), Name: f.Metadata().Name, UID: f.Metadata().UID}
	}
	labelsOf := func(cluster string) store.Labels {
		return store.LabelsOf(
			map[string]string{store.LabelCluster: cluster, store.LabelComponent: lab.Component, store.LabelManagedBy: "kubeblocks"},
		)
	}
	policy := store.Policy{Affinity: lab.OneReplicaPerNode("old").Affinity}
	policy.Repulsions()[0].TopologyKey = corev1.LabelTopologyZone
	policies := []store.PlacedPolicy{
		{Place: store.Place{Part: lab.Component}, Path: "/spec/componentSpecs/0/schedulingPolicy", Policy: policy},
	}

	backup := &store.Backup{
		Meta: meta(
			"nightly",
		),
		Phase:       "Completed",
		Source:      store.Key{Kind: store.KindCluster, Namespace: namespace, Name: "old"},
		HasSnapshot: true,
		Policies:    policies,
	}
	cluster := &store.Cluster{
		Meta: meta("new"), Phase: "Creating", Policies: policies, Restoring: map[string]store.Key{lab.Component: store.KeyOf(backup)},
		Parts: []store.Part{{Name: lab.Component, Path: "/spec/componentSpecs/0", Replicas: replicas}},
	}
	component := &store.Component{Meta: meta("new-" + lab.Component), Labels: labelsOf("new"), Replicas: replicas, Policy: policy}
	restore := &store.Restore{
		Meta: meta(
			"new-preparedata",
		),
		Labels:       component.Labels,
		Owner:        owner(component),
		Phase:        "Running",
		Backup:       store.KeyOf(backup),
		PreparesData: true,
		Policy:       policy,
	}
	evidence := &store.Volume{Meta: store.Meta{Name: "old-0"}, Class: sim.Zonal, Zones: corev1.LabelTopologyZone + "=zone-0"}
	facts := []store.Fact{backup, cluster, component, restore, evidence}
	helpers := component.Labels.With(store.LabelManagedBy, "kubeblocks-dataprotection").With(store.LabelRestore, restore.Name)
	for i := range replicas {
		source := &store.Pod{
			Meta:   meta(fmt.Sprint("old-", i)),
			Labels: labelsOf("old"),
			Node:   fmt.Sprint("system-", i),
			Phase:  corev1.PodRunning,
			Spec:   &store.PodSpec{Policy: policy},
		}
		claim := &store.Claim{Meta: meta(fmt.Sprint("data-", component.Name, "-", i)), ClaimSpec: store.ClaimSpec{Class: sim.Zonal}}
		job := &store.Job{Meta: meta(fmt.Sprint("restore-", i)), Labels: helpers, Owner: owner(restore)}
		pod := &store.Pod{
			Meta: meta(job.Name + "-x7k2p"), Labels: helpers, Owner: owner(job), Phase: corev1.PodPending, Unschedulable: true, HeldOpen: true,
			Spec: &store.PodSpec{Policy: policy}, Claims: []string{claim.Name},
		}
		restore.Targets = append(restore.Targets, pod.Claims)
		facts = append(facts, source, claim, job, pod)
	}
	return facts
}
