package main

import (
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/lab"
)

// sharded has rules that only a search can prove, and too many replicas for that to end.
const sharded = `---
apiVersion: apps.kubeblocks.io/v1
kind: ComponentDefinition
metadata: {name: engine}
spec: {podManagementPolicy: Parallel, runtime: {containers: [{name: db}]}}
status: {phase: Available}
---
apiVersion: apps.kubeblocks.io/v1
kind: Cluster
metadata: {name: wide, labels: {webhook: berth}}
spec:
  terminationPolicy: Delete
  shardings:
  - name: db
    shards: %d
    template:
      name: db
      componentDef: engine
      replicas: 2
      resources: {requests: {cpu: 2, memory: 1Gi}}
      volumeClaimTemplates: [{name: data, spec: {storageClassName: local, resources: {requests: {storage: 1Gi}}}}]
      schedulingPolicy:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {app.kubernetes.io/instance: wide, apps.kubeblocks.io/component-name: ""}}
        topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app.kubernetes.io/instance: wide}}
`

// shards submits one large Cluster as many times at once as the webhook will forecast.
func (b *bench) shards() []row {
	const atOnce, limit = 4, 150 * mebibyte
	c, shards, f := b.newCluster(""), b.sized(128, 2), newFleet(b.sized(100, 3)*podsPerNode)
	defer c.Stop()
	for i := range f.nodes {
		must(c.Client.CoreV1().Nodes().Create(b.ctx, f.node(i), metav1.CreateOptions{}))
	}
	must(c.Client.StorageV1().StorageClasses().Create(b.ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: "local"}, Provisioner: "example.com/local",
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{}))
	objects := must(controlplane.Decode(fmt.Appendf(nil, sharded, shards)))
	definitions := c.Dynamic.Resource(kb.ComponentDefinitions.Resource)
	definition := must(definitions.Create(b.ctx, objects[0], metav1.CreateOptions{}))
	definition.Object["status"] = objects[0].Object["status"]
	must(definitions.UpdateStatus(b.ctx, definition, metav1.UpdateOptions{}))

	webhook := lab.Webhook{Address: freeAddress(), CertDir: b.dir}
	berth := b.startBerth(c.Kubeconfig, nil, webhook.Flags()...)
	defer berth.Kill()
	c.register("berth", "https://"+webhook.Address, must(os.ReadFile(filepath.Join(webhook.CertDir, "tls.crt"))))
	berth.await("the API server calls it", func() bool {
		c.submit(c.databasePod("probe"), "berth")
		return berth.metric("berth_admission_reviews_total") > 0
	})
	idle, began := berth.peakResident(), berth.cpuSeconds()

	var submitting errgroup.Group
	for range atOnce {
		submitting.Go(func() error {
			clusters := c.Dynamic.Resource(kb.Clusters.Resource).Namespace(metav1.NamespaceDefault)
			_, err := clusters.Create(b.ctx, objects[1], metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		})
	}
	check(submitting.Wait())
	answered := berth.cpuSeconds()
	berth.rest()
	peak := berth.peakResident()
	return []row{
		{
			measure: text("Peak resident memory in %d forecasts at once of %d shards on %d nodes", atOnce, shards, f.nodes),
			figure:  memory(peak), baseline: memory(idle) + ", before them", target: "≤ " + memory(limit), verdict: judge(peak <= limit),
		},
		{
			measure: "Processor time after their requests have ended",
			figure:  duration(berth.cpuSeconds() - answered), baseline: duration(answered-began) + ", until then",
		},
	}
}
