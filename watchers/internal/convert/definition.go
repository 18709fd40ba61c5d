package convert

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
)

// mostReplicas is KubeBlocks's limit for a definition that states none.
const mostReplicas = 16384

type componentDefinitionObject struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       struct {
		ServiceKind string            `json:"serviceKind"`
		Version     string            `json:"serviceVersion"`
		Labels      map[string]string `json:"labels"`
		Runtime     corev1.PodSpec    `json:"runtime"`
		HostNetwork *struct {
			Allocated []allocatedPorts `json:"containerPorts"`
		} `json:"hostNetwork"`
		Exporter struct {
			Container string `json:"containerName"`
		} `json:"exporter"`
		Actions       lifecycleActions `json:"lifecycleActions"`
		Volumes       []namedVolume    `json:"volumes"`
		PodManagement string           `json:"podManagementPolicy"`
		Limit         *struct {
			Min int32 `json:"minReplicas"`
			Max int32 `json:"maxReplicas"`
		} `json:"replicasLimit"`
	} `json:"spec"`
	Status definitionStatus `json:"status"`
}

type namedVolume struct {
	Name string `json:"name"`
}

type allocatedPorts struct {
	Container string   `json:"container"`
	Ports     []string `json:"ports"`
}

func (o *componentDefinitionObject) fact() (store.Fact, error) { return o.definition(), nil }

func (o *componentDefinitionObject) definition() *store.ComponentDefinition {
	spec, runtime := &o.Spec, &o.Spec.Runtime
	whole := templateSpec(runtime, resources{})
	fact := &store.ComponentDefinition{
		Meta: metaOf(&o.Metadata), Usability: o.Status.standing(o.APIVersion, &o.Metadata), PodLabels: store.LabelsOf(spec.Labels),
		Version: spec.Version, Actions: spec.Actions.defined(),
		Policy: whole.Policy, Unmodelled: whole.Unmodelled,
		Init:        templateSpec(&corev1.PodSpec{InitContainers: runtime.InitContainers}, resources{}).Requests,
		HostNetwork: runtime.HostNetwork, AllocatesPorts: spec.HostNetwork != nil,
		Ordered: spec.PodManagement != "Parallel", NoSwitchover: spec.Actions.Switchover == nil, HasVolumes: len(spec.Volumes) > 0,
	}
	fact.ServiceKind = strings.ToLower(spec.ServiceKind)
	fact.ReadyHoldsData = o.Metadata.Annotations[store.AnnotationReadyHoldsData] == "true"
	for _, volume := range spec.Volumes {
		if volume.Name != "" {
			fact.Volumes = append(fact.Volumes, volume.Name)
		}
	}
	if len(runtime.Containers) > 0 {
		fact.MainContainer = runtime.Containers[0].Name
	}
	if spec.Limit != nil {
		fact.MinReplicas, fact.MaxReplicas = spec.Limit.Min, spec.Limit.Max
	} else if !mergesPolicies(o.APIVersion) {
		fact.MinReplicas, fact.MaxReplicas = 1, mostReplicas
	}
	var allocated []allocatedPorts
	if spec.HostNetwork != nil {
		allocated = spec.HostNetwork.Allocated
	}
	for _, container := range lastingContainers(runtime) {
		sum := &fact.Others
		if len(runtime.Containers) > 0 && container == &runtime.Containers[0] {
			sum = &fact.Main
		} else if container.Name == spec.Exporter.Container {
			sum = &fact.Exporter
		}
		addContainer(sum, *container, allocated)
	}
	return fact
}

func addContainer(sum *store.Containers, container corev1.Container, allocated []allocatedPorts) {
	alone := templateSpec(&corev1.PodSpec{Containers: []corev1.Container{container}}, resources{})
	sum.Requests = sum.Requests.Plus(alone.Requests, 1)
	sum.HostPorts = append(sum.HostPorts, alone.HostPorts...)
	container.Ports = slices.DeleteFunc(slices.Clone(container.Ports), func(port corev1.ContainerPort) bool {
		return slices.ContainsFunc(allocated, func(a allocatedPorts) bool {
			return a.Container == container.Name && slices.Contains(a.Ports, port.Name)
		})
	})
	sum.FixedPorts = append(sum.FixedPorts, hostPortsOf(&corev1.PodSpec{HostNetwork: true, Containers: []corev1.Container{container}})...)
}

type clusterDefinitionObject struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       struct {
		Topologies []topology `json:"topologies"`
		Inline     []struct {
			Name    string         `json:"name"`
			Pod     corev1.PodSpec `json:"podSpec"`
			Volumes []namedVolume  `json:"volumeTypes"`
		} `json:"componentDefs"`
	} `json:"spec"`
	Status definitionStatus `json:"status"`
}

type topology struct {
	Name       string `json:"name"`
	Default    bool   `json:"default"`
	Components []struct {
		Name       string `json:"name"`
		Definition string `json:"compDef"`
		Template   bool   `json:"template"`
	} `json:"components"`
	Shardings []struct {
		Name       string `json:"name"`
		Definition string `json:"shardingDef"`
	} `json:"shardings"`
	Orders struct {
		// Provision has one entry for each stage, with commas between the names in it.
		Provision []string `json:"provision"`
	} `json:"orders"`
}

func (t *topology) stageOf(part string) int {
	return max(0, slices.IndexFunc(t.Orders.Provision, func(stage string) bool { return listsName(stage, part) }))
}

func listsName(list, name string) bool { return slices.Contains(namesIn(list), name) }

func namesIn(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func (o *clusterDefinitionObject) fact() (store.Fact, error) {
	fact := &store.ClusterDefinition{Meta: metaOf(&o.Metadata), Usability: o.Status.standing(o.APIVersion, &o.Metadata)}
	for _, inline := range o.Spec.Inline {
		like := componentDefinitionObject{APIVersion: o.APIVersion, Metadata: metav1.ObjectMeta{Name: inline.Name}}
		like.Spec.Runtime, like.Spec.Volumes = inline.Pod, inline.Volumes
		fact.Inline = append(fact.Inline, like.definition())
	}
	for _, t := range o.Spec.Topologies {
		kept := store.Topology{Name: t.Name, Default: t.Default}
		for _, c := range t.Components {
			kept.Parts = append(kept.Parts, store.TopologyPart{Name: c.Name, Prefix: c.Template, Definition: c.Definition, Stage: t.stageOf(c.Name)})
		}
		for _, s := range t.Shardings {
			kept.Parts = append(kept.Parts, store.TopologyPart{Name: s.Name, Sharded: true, Definition: s.Definition, Stage: t.stageOf(s.Name)})
		}
		fact.Topologies = append(fact.Topologies, kept)
	}
	return fact, nil
}

type shardingDefinitionObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Template struct {
			Definition string `json:"compDef"`
		} `json:"template"`
		Limit struct {
			Min int32 `json:"minShards"`
			Max int32 `json:"maxShards"`
		} `json:"shardsLimit"`
	} `json:"spec"`
}

func (o *shardingDefinitionObject) fact() (store.Fact, error) {
	return &store.ShardingDefinition{
		Meta: metaOf(&o.Metadata), Definition: o.Spec.Template.Definition, MinShards: o.Spec.Limit.Min, MaxShards: o.Spec.Limit.Max,
	}, nil
}

type sidecarDefinitionObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Name       string             `json:"name"`
		Containers []corev1.Container `json:"containers"`
	} `json:"spec"`
	Status struct {
		Owners    string `json:"owners"`
		Selectors string `json:"selectors"`
	} `json:"status"`
}

func (o *sidecarDefinitionObject) fact() (store.Fact, error) {
	fact := &store.SidecarDefinition{Meta: metaOf(&o.Metadata), Sidecar: cmp.Or(o.Spec.Name, o.Metadata.Name)}
	fact.Owners, fact.Hosts = namesIn(o.Status.Owners), namesIn(o.Status.Selectors)
	for _, container := range o.Spec.Containers {
		addContainer(&fact.Containers, container, nil)
	}
	return fact, nil
}

type actionSetObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Restore struct {
			NeedsBase   *bool     `json:"baseBackupRequired"`
			PrepareData *struct{} `json:"prepareData"`
			PostReady   []struct {
				Job *struct {
					OnTargetNode bool `json:"runOnTargetPodNode"`
				} `json:"job"`
				Exec *struct{} `json:"exec"`
			} `json:"postReady"`
		} `json:"restore"`
	} `json:"spec"`
}

func (o *actionSetObject) fact() (store.Fact, error) {
	fact := &store.ActionSet{Meta: metaOf(&o.Metadata), PreparesData: o.Spec.Restore.PrepareData != nil}
	fact.NeedsNoBase = !ptr.Deref(o.Spec.Restore.NeedsBase, true)
	for _, action := range o.Spec.Restore.PostReady {
		fact.LoadsByExec = fact.LoadsByExec || action.Exec != nil
		if action.Job != nil {
			fact.Loads, fact.LoadsBeside = true, fact.LoadsBeside || action.Job.OnTargetNode
		}
	}
	return fact, nil
}
