package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/lab"
)

// labelWebhook sends a pod to one of the two webhooks.
const labelWebhook = "webhook"

// admission submits each pod as a dry run, in turn through berth and through a webhook that does nothing.
func (b *bench) admission() []row {
	c := b.newCluster("")
	defer c.Stop()
	f := newFleet(b.sized(3000, podsPerNode))
	for i := range f.nodes {
		must(c.Client.CoreV1().Nodes().Create(b.ctx, f.node(i), metav1.CreateOptions{}))
	}
	c.fill(f)
	ordinary, replacement, helper := c.beginRebuild(), c.databasePod("a-db-1"), c.beginInstall()

	webhook := lab.Webhook{Address: freeAddress(), CertDir: b.dir}
	berth := b.startBerth(c.Kubeconfig, nil, webhook.Flags()...)
	defer berth.Kill()
	idleAddress := freeAddress()
	idle := b.startIdleWebhook(idleAddress, webhook.CertDir)
	defer idle.Kill()
	authority := must(os.ReadFile(filepath.Join(webhook.CertDir, "tls.crt")))
	c.register("nothing", "https://"+idleAddress, authority)
	c.register("berth", "https://"+webhook.Address, authority)
	berth.await("the API server calls it", func() bool { return c.submit(replacement, "berth").Annotations[lab.AnnotationAdmitted] != "" })
	berth.rest()

	samples := b.sized(3000, 3)
	return slices.Concat(
		c.admissionRows("a database pod that stays as it is", ordinary, "", samples),
		c.admissionRows("a replacement that is pinned", replacement, "PodPinned", samples),
		c.admissionRows("a helper that loses a rule", helper, "RuleWaived", samples),
	)
}

func (c *cluster) admissionRows(what string, pod *corev1.Pod, mark string, samples int) []row {
	var withBerth, withNothing []float64
	for range samples {
		withNothing = append(withNothing, timed(func() { c.submit(pod, "nothing") }))
		withBerth = append(withBerth, timed(func() {
			if got := c.submit(pod, "berth").Annotations[lab.AnnotationAdmitted]; got != mark {
				check(fmt.Errorf("%s is marked %q, not %q", what, got, mark))
			}
		}))
	}
	const against = "a webhook that does nothing"
	slowest := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)*99/100] }
	return []row{
		compare("Admitting "+what+", median", duration, median(withBerth), median(withNothing), against),
		bounded(2, "The same, 99th percentile", duration, slowest(withBerth), slowest(withNothing), against),
	}
}

func (c *cluster) submit(pod *corev1.Pod, webhook string) *corev1.Pod {
	pod.Labels[labelWebhook] = webhook
	return must(c.Client.CoreV1().Pods(pod.Namespace).Create(c.ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
}

// register keeps the default failurePolicy, Fail, so that a webhook which is not reached cannot pass for a fast one.
func (c *cluster) register(name, url string, authority []byte) {
	must(c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().Create(c.ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: name + ".example.com", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(registrationv1.SideEffectClassNoneOnDryRun),
			TimeoutSeconds: new(int32(30)), // so that a forecast runs to its end
			ClientConfig:   registrationv1.WebhookClientConfig{URL: &url, CABundle: authority},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{labelWebhook: name}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule:       registrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}, {
				Operations: []registrationv1.OperationType{registrationv1.Create},
				Rule: registrationv1.Rule{
					APIGroups: []string{kb.Clusters.Resource.Group}, APIVersions: []string{"*"}, Resources: []string{kb.Clusters.Resource.Resource},
				},
			}},
		}},
	}, metav1.CreateOptions{}))
}

// beginRebuild starts to rebuild a-db-1, and returns another pod of its cluster.
func (c *cluster) beginRebuild() *corev1.Pod {
	pod := c.databasePod("a-db-0")
	workload := &kb.InstanceSet{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: "a-db", Labels: pod.Labels}}
	workload.Spec.Template.Spec = pod.Spec
	must(kube.Client[kb.InstanceSet]{Kind: kb.InstanceSets, Dynamic: c.Dynamic}.Create(c.ctx, workload))
	requests := kube.Client[kb.OpsRequest]{Kind: kb.OpsRequests, Dynamic: c.Dynamic}
	request := must(requests.Create(c.ctx, lab.InPlace("rebuild", "a", "a-db-1", nodeName(0))))
	must(requests.Edit(c.ctx, request, func(r *kb.OpsRequest) { r.Status.Phase = kb.Running }, "status"))
	return pod
}

// databasePod is as large as those of the fleet, and has the usual rule.
func (c *cluster) databasePod(name string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: lab.Meta(name), Spec: replicaOf(1).Spec}
	pod.Labels = map[string]string{kb.LabelManagedBy: "kubeblocks", kb.LabelInstance: "a", kb.LabelComponent: lab.Component}
	pod.OwnerReferences = kb.InstanceSets.Owner(&kb.InstanceSet{ObjectMeta: metaOf(pod.Namespace, "a-db", nil)})
	pod.Spec.Affinity = lab.OneReplicaPerNode("a").Affinity
	return pod
}

// beginInstall returns the pod of an addon's Job that was created while the webhook was away.
func (c *cluster) beginInstall() *corev1.Pod {
	in := newInstall("addon")
	c.begin(in)
	check(c.Client.CoreV1().Pods(kb.Namespace).Delete(c.ctx, in.pod.Name, metav1.DeleteOptions{}))
	in.pod.UID, in.pod.Spec.Containers = "", replicaOf(1).Spec.Containers
	in.pod.Spec.Volumes = replicaOf(1).Spec.Volumes
	return in.pod
}
