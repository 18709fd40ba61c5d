package fsm_test

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

const (
	home     = "default"
	system   = "kb-system"
	hostname = corev1.LabelHostname
	zone     = corev1.LabelTopologyZone
)

var dataTaint = corev1.Taint{Key: "kb-data", Value: "true", Effect: corev1.TaintEffectNoSchedule}

func toleration(taint corev1.Taint) []corev1.Toleration {
	return []corev1.Toleration{{Key: taint.Key, Operator: corev1.TolerationOpEqual, Value: taint.Value, Effect: taint.Effect}}
}

func meta(namespace, name string) store.Meta {
	return store.Meta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Created: store.Seconds(epoch.Unix())}
}

func owner(f store.Fact) *store.Owner {
	return &store.Owner{Kind: f.Kind(), Name: f.Metadata().Name, UID: f.Metadata().UID}
}

func pairs(list ...string) map[string]string {
	set := map[string]string{}
	for i := 0; i < len(list); i += 2 {
		set[list[i]] = list[i+1]
	}
	return set
}

func labelled(list ...string) store.Labels { return store.LabelsOf(pairs(list...)) }

func newNode(name, inZone string) *store.Node {
	return &store.Node{Meta: meta("", name), Labels: pairs(hostname, name, zone, inZone), Ready: true, MaxPods: 110,
		Allocatable: store.Resources{CPU: 4000, Memory: 8 << 30}}
}

// threeNodes are n1 and n2 in zone a and n3 in zone b, with the classes local, zonal and network and a volume of each.
func threeNodes() []store.Fact {
	facts := []store.Fact{newNode("n1", "a"), newNode("n2", "a"), newNode("n3", "b"),
		&store.Namespace{Meta: meta("", home)}, &store.Namespace{Meta: meta("", system)}}
	for _, class := range []string{"local", "zonal", "network"} {
		facts = append(facts, &store.StorageClass{Meta: meta("", class), Provisioner: "lab/" + class, WaitsForPod: true},
			newVolume("sample-"+class, class, newNode("n1", "a")))
	}
	return facts
}

func newVolume(name, class string, node *store.Node) *store.Volume {
	volume := &store.Volume{Meta: meta("", name), Class: class}
	if key := map[string]string{"local": hostname, "zonal": zone}[class]; key != "" {
		volume.Affinity = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[key]}}},
		}}}
	}
	return volume
}

func newClaim(namespace, name, class string) *store.Claim {
	return &store.Claim{Meta: meta(namespace, name), ClaimSpec: store.ClaimSpec{Class: class, Bytes: 1 << 30,
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}}}
}

func (s *scenario) provision(claim *store.Claim, node string) {
	volume := newVolume("pv-"+claim.Name, claim.Class, s.node(node))
	claim.Volume, claim.Bound, claim.SelectedNode = volume.Name, true, node
	s.add(claim, volume)
}

func term(key string, labels ...string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{TopologyKey: key, LabelSelector: &metav1.LabelSelector{MatchLabels: pairs(labels...)}}
}

func apart(terms ...corev1.PodAffinityTerm) store.Policy {
	return store.Policy{
		Affinity: &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}},
	}
}

// apartFrom is the usual rule of a database: one pod of a cluster's component to a node.
func apartFrom(cluster string) store.Policy {
	return apart(term(hostname, store.LabelCluster, cluster, store.LabelComponent, "db"))
}

func newPod(namespace, name string, labels store.Labels, policy store.Policy) *store.Pod {
	return &store.Pod{
		Meta:          meta(namespace, name),
		Labels:        labels,
		Phase:         corev1.PodPending,
		Unschedulable: true,
		Spec:          &store.PodSpec{Policy: policy},
	}
}

func bind(pod *store.Pod, node string) *store.Pod {
	pod.Node, pod.Unschedulable = node, false
	return pod
}

func run(pod *store.Pod, node string) *store.Pod {
	bind(pod, node).Phase, pod.Started, pod.Ready = corev1.PodRunning, true, true
	return pod
}

// filler fills a node's CPU but for some thousandths.
func filler(node string, spare int64) *store.Pod {
	pod := run(newPod("other", "filler-"+node, "", store.Policy{}), node)
	pod.Spec.Requests.CPU = 4000 - spare
	return pod
}

func databaseLabels(cluster string) store.Labels {
	return labelled(store.LabelCluster, cluster, store.LabelComponent, "db", store.LabelManagedBy, "kubeblocks")
}

// addCluster adds a Cluster with the one component db, and its Component.
func (s *scenario) addCluster(name string, replicas int32, policy store.Policy) *store.Cluster {
	cluster := &store.Cluster{Meta: meta(home, name), Phase: "Creating",
		Parts:    []store.Part{{Name: "db", Path: "/spec/componentSpecs/0", Replicas: replicas}},
		Policies: []store.PlacedPolicy{{Place: store.Place{Part: "db"}, Path: "/spec/componentSpecs/0/schedulingPolicy", Policy: policy}}}
	component := &store.Component{Meta: meta(home, name+"-db"), Labels: databaseLabels(name), Replicas: replicas, Policy: policy}
	s.add(cluster, component)
	return cluster
}

func (s *scenario) addWorkload(cluster string, replicas int32, policy store.Policy) *store.Workload {
	workload := &store.Workload{Meta: meta(home, cluster+"-db"), Labels: databaseLabels(cluster), Replicas: replicas, Settled: true,
		Pod: &store.PodSpec{Policy: policy}, Revisions: map[string]string{}}
	workload.UID += "-workload"
	for i := range replicas {
		workload.Revisions[fmt.Sprintf("%s-%d", workload.Name, i)] = "r1"
	}
	s.add(workload)
	return workload
}

// addReplica adds an unschedulable pod of a workload, and its claim unless that exists.
func (s *scenario) addReplica(workload *store.Workload, ordinal int, class string) *store.Pod {
	name := fmt.Sprintf("%s-%d", workload.Name, ordinal)
	pod := newPod(home, name, workload.Labels.With(store.LabelRevision, "r1").With(store.LabelPodName, name), workload.Pod.Policy)
	pod.Owner, pod.Claims, pod.Spec.Requests = owner(workload), []string{"data-" + name}, workload.Pod.Requests
	if claim := newClaim(home, "data-"+name, class); s.facts[store.KeyOf(claim)] == nil {
		s.add(claim)
	}
	s.add(pod)
	return pod
}

// addDatabase adds a cluster that has been running for a day, with a replica on each of the nodes.
func (s *scenario) addDatabase(name, class string, policy store.Policy, nodes ...string) *store.Workload {
	cluster := s.addCluster(name, int32(len(nodes)), policy)
	cluster.Phase = "Running"
	workload := s.addWorkload(name, int32(len(nodes)), policy)
	for i, node := range nodes {
		pod := run(s.addReplica(workload, i, class), node)
		pod.Created -= 86400
		s.provision(s.claim(pod.Claims[0]), node)
	}
	return workload
}

// addJob adds a Job and its unschedulable pod, which has its name and "-pod".
func (s *scenario) addJob(namespace, name string, labels store.Labels, of store.Fact, policy store.Policy) *store.Pod {
	job := &store.Job{Meta: meta(namespace, name), Labels: labels}
	if of != nil {
		job.Owner = owner(of)
		job.UID += "-of-" + of.Metadata().UID
	}
	pod := newPod(namespace, name+"-pod", labels, policy)
	pod.Owner, pod.UID = owner(job), job.UID+"-pod"
	s.add(job, pod)
	return pod
}

func (s *scenario) taintAll(taint corev1.Taint) {
	for key, f := range s.facts {
		if key.Kind == store.KindNode {
			f.(*store.Node).Taints = []corev1.Taint{taint}
		}
	}
}

func (s *scenario) pods(prefix string) []*store.Pod {
	var pods []*store.Pod
	for key, f := range s.facts {
		if key.Kind == store.KindPod && strings.HasPrefix(key.Name, prefix) {
			pods = append(pods, f.(*store.Pod))
		}
	}
	return pods
}

func firstTerm(policy store.Policy) corev1.PodAffinityTerm { return policy.Repulsions()[0] }

// at returns the timestamp of a moment after the epoch.
func at(since time.Duration) store.Seconds { return store.Seconds(epoch.Add(since).Unix()) }

func (s *scenario) addRequest(name, kind, phase string) *store.Request {
	request := &store.Request{Meta: meta(home, name), Type: kind, Cluster: "a", Phase: phase}
	s.add(request)
	return request
}

// addEvent adds a warning that began at the epoch, and that has just been repeated.
func (s *scenario) addEvent(about store.Fact, reason, message string) *store.Event {
	event := &store.Event{Meta: meta(about.Metadata().Namespace, about.Metadata().Name+"."+reason), Object: store.RefOf(about)}
	event.Reason, event.Message, event.First, event.Last = reason, message, at(0), store.Seconds(s.now.Unix())
	s.add(event)
	return event
}

// report makes a bound pod one that has not been Ready since the epoch, with these containers.
func report(pod *store.Pod, containers ...store.ContainerStatus) *store.Pod {
	pod.Status = &store.PodStatus{Scheduled: pod.Created, NotReadySince: at(0), Containers: containers}
	pod.Ready = false
	return pod
}

// starting makes a bound pod one that was made at the epoch, and of which no container has run.
func starting(pod *store.Pod, containers ...store.ContainerStatus) *store.Pod {
	pod.Created, pod.Phase, pod.Started = at(0), corev1.PodPending, false
	return report(pod, containers...)
}

func waiting(container, reason string) store.ContainerStatus {
	return store.ContainerStatus{Name: container, Image: "example.com/" + container + ":9", State: store.ContainerWaiting, Reason: reason}
}

func crashing(container string) store.ContainerStatus {
	status := waiting(container, "CrashLoopBackOff")
	status.Restarts, status.LastReason, status.LastExitCode = 12, "Error", 3
	return status
}

func running(container string) store.ContainerStatus {
	return store.ContainerStatus{Name: container, State: store.ContainerRunning, Since: at(0)}
}

func asInit(status store.ContainerStatus) store.ContainerStatus {
	status.Init = true
	return status
}
