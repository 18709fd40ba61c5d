package convert

import (
	"bytes"
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
)

type instanceTemplate struct {
	Name      string            `json:"name"`
	Replicas  *int32            `json:"replicas"`
	Policy    *store.Policy     `json:"schedulingPolicy"`
	Resources *resources        `json:"resources"`
	Labels    map[string]string `json:"labels"`
	Claims    []claimTemplate   `json:"volumeClaimTemplates"`
	Ordinals  ordinals          `json:"ordinals"`
}

type ordinals struct {
	Ranges   []struct{} `json:"ranges"`
	Discrete []int32    `json:"discrete"`
}

func (o ordinals) set() bool { return len(o.Ranges)+len(o.Discrete) > 0 }

// UnmarshalJSON leaves the template nameless for a string: in 0.8 the field "instances" lists the names of pods.
func (t *instanceTemplate) UnmarshalJSON(text []byte) error {
	if bytes.HasPrefix(text, []byte(`"`)) {
		return nil
	}
	type plain instanceTemplate
	return kjson.Unmarshal(text, (*plain)(t))
}

// mergesPolicies holds for v1alpha1, where a template's policy is added to the base. In v1 it replaces it.
func mergesPolicies(apiVersion string) bool { return strings.HasSuffix(apiVersion, "/v1alpha1") }

// templatesOf gives each template the policy that its pods get.
func templatesOf(apiVersion string, instances []instanceTemplate, base store.Policy,
	requestsWith func(resources) store.Resources,
) []store.InstanceTemplate {
	var templates []store.InstanceTemplate
	for _, instance := range instances {
		if instance.Name == "" {
			continue
		}
		template := store.InstanceTemplate{Name: instance.Name, Replicas: ptr.Deref(instance.Replicas, 1), Policy: instance.Policy}
		if instance.Policy != nil && mergesPolicies(apiVersion) {
			template.Policy = mergedPolicy(base, *instance.Policy)
		}
		if instance.Resources != nil {
			template.Requests = new(requestsWith(*instance.Resources))
		}
		templates = append(templates, template)
	}
	return templates
}

func mergedPolicy(base, more store.Policy) *store.Policy {
	policy := detached(&base, nil)
	policy.NodeName = cmp.Or(more.NodeName, base.NodeName)
	policy.NodeSelector = map[string]string{}
	maps.Copy(policy.NodeSelector, base.NodeSelector)
	maps.Copy(policy.NodeSelector, more.NodeSelector)
	addMissing(&policy.Tolerations, more.Tolerations)
	addMissing(&policy.Spread, more.Spread)
	if more.Affinity != nil {
		mergeAffinity(ensured(&policy.Affinity), more.Affinity)
	}
	return policy
}

func mergeAffinity(affinity, more *corev1.Affinity) {
	if from := more.PodAffinity; from != nil {
		to := ensured(&affinity.PodAffinity)
		addMissing(&to.RequiredDuringSchedulingIgnoredDuringExecution, from.RequiredDuringSchedulingIgnoredDuringExecution)
		addMissing(&to.PreferredDuringSchedulingIgnoredDuringExecution, from.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if from := more.PodAntiAffinity; from != nil {
		to := ensured(&affinity.PodAntiAffinity)
		addMissing(&to.RequiredDuringSchedulingIgnoredDuringExecution, from.RequiredDuringSchedulingIgnoredDuringExecution)
		addMissing(&to.PreferredDuringSchedulingIgnoredDuringExecution, from.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if from := more.NodeAffinity; from != nil {
		to := ensured(&affinity.NodeAffinity)
		if required := from.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			addMissing(&ensured(&to.RequiredDuringSchedulingIgnoredDuringExecution).NodeSelectorTerms, required.NodeSelectorTerms)
		}
		addMissing(&to.PreferredDuringSchedulingIgnoredDuringExecution, from.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}

func ensured[T any](field **T) *T {
	if *field == nil {
		*field = new(T)
	}
	return *field
}

func addMissing[T any](list *[]T, items []T) {
	for _, item := range items {
		if !slices.ContainsFunc(*list, func(present T) bool { return reflect.DeepEqual(present, item) }) {
			*list = append(*list, item)
		}
	}
}

type resources struct {
	Requests corev1.ResourceList `json:"requests"`
	Limits   corev1.ResourceList `json:"limits"`
}

// effective returns the requests, with a limit standing in for a missing one.
func (r resources) effective() corev1.ResourceList {
	list := corev1.ResourceList{}
	maps.Copy(list, r.Limits)
	maps.Copy(list, r.Requests)
	return list
}

// overLimit names the first resource whose request is above its limit; or is "".
func (r resources) overLimit() string {
	for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
		if limit, set := r.Limits[name]; set && limit.Cmp(r.Requests[name]) < 0 {
			return string(name)
		}
	}
	return ""
}

// with applies an instance template's resources as KubeBlocks does: only CPU and memory, each on its own.
func (r resources) with(override resources) resources {
	merge := func(base, over corev1.ResourceList) corev1.ResourceList {
		list := corev1.ResourceList{}
		maps.Copy(list, base)
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if amount, set := over[name]; set {
				list[name] = amount
			}
		}
		return list
	}
	return resources{Requests: merge(r.Requests, override.Requests), Limits: merge(r.Limits, override.Limits)}
}
