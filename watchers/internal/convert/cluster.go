package convert

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/berth/berth/store"
)

const (
	// annotationRestore holds encrypted passwords beside the names of the Backups.
	annotationRestore = "kubeblocks.io/restore-from-backup"
	annotationQueue   = "kubeblocks.io/ops-request"
)

type clusterObject struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       clusterSpec       `json:"spec"`
	Status     phaseStatus       `json:"status"`
}

type clusterSpec struct {
	Definition string `json:"clusterDef"`
	// DefinitionRef is the name of Definition in v1alpha1.
	DefinitionRef string `json:"clusterDefinitionRef"`
	Topology      string `json:"topology"`
	RuntimeClass  string `json:"runtimeClassName"`
	Termination   string `json:"terminationPolicy"`
	legacyRules
	Policy     *store.Policy `json:"schedulingPolicy"`
	Components []partSpec    `json:"componentSpecs"`
	Shardings  []sharding    `json:"shardings"`
	// ShardingSpecs is the name of Shardings in v1alpha1.
	ShardingSpecs []sharding `json:"shardingSpecs"`
	Restore       struct {
		Source *struct {
			Kind      store.Kind `json:"kind"`
			Namespace string     `json:"namespace"`
			Name      string     `json:"name"`
		} `json:"source"`
	} `json:"restore"`
}

// partSpec is a component's spec, a sharding's template or a shard template.
type partSpec struct {
	Name      string             `json:"name"`
	Replicas  *int32             `json:"replicas"`
	Policy    *store.Policy      `json:"schedulingPolicy"`
	Labels    map[string]string  `json:"labels"`
	Resources resources          `json:"resources"`
	Instances []instanceTemplate `json:"instances"`
	Claims    []claimTemplate    `json:"volumeClaimTemplates"`
	Stop      bool               `json:"stop"`
	runtimeSpec
}

type claimTemplate struct {
	Name string                           `json:"name"`
	Spec corev1.PersistentVolumeClaimSpec `json:"spec"`
}

// summary takes the policy that the part's pods get unless an instance template says otherwise.
func (s *partSpec) summary(apiVersion string, policy store.Policy) *store.PartSpec {
	spec := &store.PartSpec{
		PodLabels: store.LabelsOf(s.Labels),
		Requests:  store.ResourcesOf(s.Resources.effective()),
		Templates: templatesOf(apiVersion, s.Instances, policy, func(override resources) store.Resources {
			return store.ResourcesOf(s.Resources.with(override).effective())
		}),
	}
	spec.Templates, spec.Claims, spec.Runtime = withDetails(spec.Templates, s.Instances), claimTemplatesOf(s.Claims), s.runtime()
	return spec
}

type sharding struct {
	Name           string     `json:"name"`
	Shards         int32      `json:"shards"`
	Template       partSpec   `json:"template"`
	ShardTemplates []partSpec `json:"shardTemplates"`
	Definition     string     `json:"shardingDef"`
}

func (o *clusterObject) fact() (store.Fact, error) {
	fact := o.specFact()
	fact.Meta, fact.Phase, fact.Ledger = metaOf(&o.Metadata), o.Status.Phase, ledgerOf(&o.Metadata)
	fact.Queue, fact.Stopped, fact.LastWord = queueOf(&o.Metadata), o.Spec.stopped(), lastWordOf(o.Status.Conditions)
	fact.Unobserved, fact.Recover = o.Status.behind(&o.Metadata), o.Metadata.Annotations[store.AnnotationRecover] == "true"
	fact.Fragile = store.ParseFragile(o.Metadata.Annotations[store.AnnotationFragile])
	fact.Moving, fact.Applied = movingOf(&o.Metadata), appliedOf(&o.Metadata, fact.Parts)
	fact.OldAPI = leftOnOldAPI(o.APIVersion, &o.Metadata)
	if fact.Unobserved {
		fact.EditedAt = editedAt(&o.Metadata)
	}
	if fact.Deleting {
		fact.DeletedAt, fact.Termination, fact.Finalizers = deletionOf(&o.Metadata), o.Spec.Termination, o.Metadata.Finalizers
	}
	readRestoreAnnotation(&o.Metadata, fact)
	if source := o.Spec.Restore.Source; source != nil {
		fact.Populates = &store.Key{Kind: source.Kind, Namespace: cmp.Or(source.Namespace, fact.Namespace), Name: source.Name}
	}
	for _, condition := range o.Status.Conditions {
		if condition.Type == "Restore" {
			fact.Populated = condition.Status
		}
	}
	return fact, nil
}

// specFact holds what a Backup's snapshot has too.
func (o *clusterObject) specFact() *store.Cluster {
	fact := &store.Cluster{Definition: cmp.Or(o.Spec.Definition, o.Spec.DefinitionRef), Topology: o.Spec.Topology}
	fact.Parts, fact.Policies = o.layout()
	return fact
}

func (s *clusterSpec) stopped() bool {
	parts := slices.Clone(s.Components)
	for _, sharding := range slices.Concat(s.Shardings, s.ShardingSpecs) {
		parts = append(parts, sharding.Template)
	}
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part partSpec) bool { return !part.Stop })
}

// queueOf takes a malformed annotation for an empty one.
func queueOf(object *metav1.ObjectMeta) []string {
	var requests []struct {
		Name string `json:"name"`
	}
	if json.Unmarshal([]byte(object.Annotations[annotationQueue]), &requests) != nil {
		return nil
	}
	var names []string
	for _, request := range requests {
		names = append(names, request.Name)
	}
	return names
}

// layout walks every place that holds a schedulingPolicy in any version. It is the only list of them.
func (o *clusterObject) layout() (parts []store.Part, policies []store.PlacedPolicy) {
	s := &o.Spec
	notePolicy := func(place store.Place, parent string, policy *store.Policy) {
		if policy != nil {
			policies = append(policies, store.PlacedPolicy{Place: place, Path: parent + "/schedulingPolicy", Policy: *policy})
		}
	}
	notePolicies := func(place store.Place, path string, spec partSpec) {
		notePolicy(place, path, spec.Policy)
		for i, instance := range spec.Instances {
			place.Template = instance.Name
			notePolicy(place, fmt.Sprintf("%s/instances/%d", path, i), instance.Policy)
		}
	}
	notePart := func(name, path string, sharding *sharding, spec partSpec) {
		summary := spec.summary(o.APIVersion, *cmp.Or(spec.Policy, s.Policy, new(store.Policy)))
		o.completePart(summary, name, &spec, sharding)
		var shards int32
		if sharding != nil {
			shards = sharding.Shards
		}
		parts = append(parts, store.Part{Name: name, Path: path, Shards: shards, Replicas: ptr.Deref(spec.Replicas, 1), Spec: summary})
		notePolicies(store.Place{Part: name}, path, spec)
	}
	noteShardings := func(field string, shardings []sharding) {
		for i, sharding := range shardings {
			path := fmt.Sprintf("/spec/%s/%d", field, i)
			notePart(sharding.Name, path+"/template", &sharding, sharding.Template)
			for j, template := range sharding.ShardTemplates {
				notePolicies(store.Place{Part: sharding.Name, ShardTemplate: template.Name}, fmt.Sprintf("%s/shardTemplates/%d", path, j), template)
			}
		}
	}

	notePolicy(store.Place{}, "/spec", s.Policy)
	for i, component := range s.Components {
		notePart(component.Name, fmt.Sprintf("/spec/componentSpecs/%d", i), nil, component)
	}
	noteShardings("shardings", s.Shardings)
	noteShardings("shardingSpecs", s.ShardingSpecs)
	return parts, policies
}

// readRestoreAnnotation reads it with the type that KubeBlocks reads it with, and keeps only what is restored, and how.
func readRestoreAnnotation(object *metav1.ObjectMeta, fact *store.Cluster) {
	text := object.Annotations[annotationRestore]
	if text == "" {
		return
	}
	var sources map[string]map[string]string
	if fact.RestoreUnreadable = json.Unmarshal([]byte(text), &sources) != nil; fact.RestoreUnreadable {
		return
	}
	fact.Restoring, fact.RestoringTo = map[string]store.Key{}, map[string]store.Seconds{}
	for part, source := range sources {
		fact.Restoring[part] = store.Key{Kind: store.KindBackup, Namespace: cmp.Or(source["namespace"], object.Namespace), Name: source["name"]}
		if source["volumeRestorePolicy"] == "Serial" {
			fact.RestoringSerially = append(fact.RestoringSerially, part)
		}
		if at := pointInTime(source["restoreTime"]); at != 0 {
			fact.RestoringTo[part] = at
		}
	}
	slices.Sort(fact.RestoringSerially)
}

type componentObject struct {
	APIVersion string            `json:"apiVersion"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       struct {
		partSpec
		CompDef string `json:"compDef"`
	} `json:"spec"`
	Status phaseStatus `json:"status"`
}

func (o *componentObject) fact() (store.Fact, error) {
	policy := ptr.Deref(o.Spec.Policy, store.Policy{Tolerations: o.Spec.Tolerations})
	spec := o.Spec.summary(o.APIVersion, policy)
	fact := &store.Component{
		Meta:      metaOf(&o.Metadata),
		Labels:    store.LabelsOf(o.Metadata.Labels),
		PodLabels: spec.PodLabels,
		Replicas:  ptr.Deref(o.Spec.Replicas, 1),
		Policy:    policy,
		Requests:  spec.Requests,
		Templates: spec.Templates,
		Claims:    spec.Claims,
		Phase:     o.Status.Phase,
		LastWord:  lastWordOf(o.Status.Conditions),
	}
	fact.MergesPolicies, fact.Unobserved = mergesPolicies(o.APIVersion), o.Status.behind(&o.Metadata)
	fact.Runtime, fact.Lifecycle = spec.Runtime, lifecycleOf(&o.Metadata, o.Status.Conditions)
	fact.DeletedAt, fact.OldAPI = deletionOf(&o.Metadata), leftOnOldAPI(o.APIVersion, &o.Metadata)
	if fact.Unobserved {
		fact.EditedAt = editedAt(&o.Metadata)
	}
	fact.Definition = o.Spec.CompDef
	fact.HostNetwork = fact.HostNetwork || listsName(o.Metadata.Annotations[annotationHostNetwork], fact.Labels.Get(store.LabelComponent))
	return fact, nil
}

type addonObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Spec     struct {
		Install struct {
			Enabled bool `json:"enabled"`
		} `json:"install"`
	} `json:"spec"`
	Status phaseStatus `json:"status"`
}

func (o *addonObject) fact() (store.Fact, error) {
	fact := &store.Addon{Meta: metaOf(&o.Metadata), Enabled: o.Spec.Install.Enabled, Phase: o.Status.Phase, Ledger: ledgerOf(&o.Metadata)}
	fact.LastWord, fact.Unobserved = lastWordOf(o.Status.Conditions), o.Status.behind(&o.Metadata)
	return fact, nil
}
