package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/e2e/internal/controlplane"
	"github.com/berth/berth/e2e/internal/kb"
	"github.com/berth/berth/e2e/internal/kube"
	"github.com/berth/berth/e2e/internal/standin"
)

// cluster is a real API server with the system nodes. No kubelet and no controller runs, and its audit log is the
// witness of who asked for what, and when.
type cluster struct {
	*bench
	*controlplane.ControlPlane
	auditLog string
}

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules: [{level: Metadata}]
`

// newCluster installs the CRDs of a folder, or for "" those of the stand-in.
func (b *bench) newCluster(crds string) *cluster {
	c := &cluster{bench: b, auditLog: filepath.Join(b.dir, "audit.jsonl")}
	policy := filepath.Join(b.dir, "audit.yaml")
	check(os.WriteFile(policy, []byte(auditPolicy), 0o600))
	c.ControlPlane = must(controlplane.Start(b.ctx, controlplane.Options{
		APIServerFlags: []string{"--audit-policy-file=" + policy, "--audit-log-path=" + c.auditLog, "--audit-log-maxsize=1000"},
	}))
	if crds == "" {
		check(c.CreateCRDs(b.ctx, standin.CRDs()))
	} else {
		check(c.InstallCRDs(b.ctx, crds))
	}
	c.createNamespace(kb.Namespace)
	nodes, controllers := systemNodes()
	for i := range nodes {
		must(c.Client.CoreV1().Nodes().Create(b.ctx, nodes[i], metav1.CreateOptions{}))
		must(c.Client.CoreV1().Pods(kb.Namespace).Create(b.ctx, controllers[i], metav1.CreateOptions{}))
	}
	return c
}

func (c *cluster) createNamespace(name string) {
	must(c.Client.CoreV1().Namespaces().Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
}

// fill creates a fleet's pods, and then gives each its status, as a kubelet or the scheduler would.
func (c *cluster) fill(f *fleet) {
	group, ctx := errgroup.WithContext(c.ctx)
	group.SetLimit(8)
	for i := range f.pods {
		pod := f.pod(i, 0)
		if pod.ManagedFields = nil; i%podsPerNamespace == 0 {
			c.createNamespace(pod.Namespace)
		}
		group.Go(func() error {
			pods := c.Client.CoreV1().Pods(pod.Namespace)
			created, err := pods.Create(ctx, pod, metav1.CreateOptions{})
			if err != nil || len(pod.Status.Conditions) == 0 {
				return err
			}
			created.Status = pod.Status
			_, err = pods.UpdateStatus(ctx, created, metav1.UpdateOptions{FieldManager: "kubelet"})
			return err
		})
	}
	check(group.Wait())
}

// begin leaves it to the scheduler to find the install's pod unschedulable.
func (c *cluster) begin(in install) {
	addons := c.Dynamic.Resource(kb.Addons.Resource)
	addon := must(addons.Create(c.ctx, in.addon, metav1.CreateOptions{}))
	addon.Object["status"] = in.addon.Object["status"]
	must(addons.UpdateStatus(c.ctx, addon, metav1.UpdateOptions{}))
	job := must(c.Client.BatchV1().Jobs(kb.Namespace).Create(c.ctx, in.job, metav1.CreateOptions{}))
	in.pod.OwnerReferences = kube.Jobs.Owner(job)
	must(c.Client.CoreV1().Pods(kb.Namespace).Create(c.ctx, in.pod, metav1.CreateOptions{}))
}

func (c *cluster) podOf(in install) *corev1.Pod {
	return must(c.Client.CoreV1().Pods(kb.Namespace).Get(c.ctx, in.pod.Name, metav1.GetOptions{}))
}

func (c *cluster) awaitBound(in install) {
	c.await(in.pod.Name+" is bound", func() bool { return c.podOf(in).Spec.NodeName != "" })
}

func (c *cluster) end(in install) {
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	check(c.Client.CoreV1().Pods(kb.Namespace).Delete(c.ctx, in.pod.Name, now))
	check(c.Client.BatchV1().Jobs(kb.Namespace).Delete(c.ctx, in.job.Name, now))
}

// request is an entry of the audit log.
type request struct {
	Verb, UserAgent, RequestURI string
	ObjectRef                   struct{ Resource, Subresource, Name string }
	Answered                    time.Time `json:"stageTimestamp"`
}

func (r request) isWrite() bool {
	return r.Verb != "get" && r.Verb != "list" && r.Verb != "watch" && r.ObjectRef.Resource != "selfsubjectaccessreviews"
}

// requests returns those of the client whose User-Agent begins so, in order.
func (c *cluster) requests(client string) (requests []request) {
	for line := range strings.Lines(string(must(os.ReadFile(c.auditLog)))) {
		if strings.Contains(line, `"userAgent":"`+client) && strings.HasSuffix(line, "\n") {
			var r request
			check(json.Unmarshal([]byte(line), &r))
			requests = append(requests, r)
		}
	}
	return requests
}

const byBerth = "berth/"

func count[T any](list []T, matches func(T) bool) (n int) {
	for _, element := range list {
		if matches(element) {
			n++
		}
	}
	return n
}
