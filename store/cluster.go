package store

// Cluster is a KubeBlocks Cluster.
type Cluster struct {
	Meta
	Phase    string         `json:"phase,omitempty"`
	Parts    []Part         `json:"parts,omitempty"`
	Policies []PlacedPolicy `json:"policies,omitempty"`
	// Restoring maps each part that the restore annotation still lists to its Backup. Nothing else of it is kept.
	Restoring map[string]Key `json:"restoring,omitempty"`
	// RestoringSerially lists those of these parts whose volumes are to be filled one after another.
	RestoringSerially []string `json:"restoringSerially,omitempty"`
	// RestoringTo holds the point in time of each of these parts that names one.
	RestoringTo map[string]Seconds `json:"restoringTo,omitempty"`
	// RestoreUnreadable is whether that annotation is there but is not the JSON that KubeBlocks expects.
	RestoreUnreadable bool `json:"restoreUnreadable,omitempty"`
	// Populates is the source in spec.restore, from which the volume populator fills the claims.
	Populates *Key `json:"populates,omitempty"`
	// Populated is the status of the condition Restore: "", "Unknown", "True" or "False".
	Populated string `json:"populated,omitempty"`
	Ledger    Ledger `json:"ledger,omitzero"`
	// Queue names the requests that KubeBlocks is working on or holding back, in its order.
	Queue []string `json:"queue,omitempty"`
	// Recover is set by AnnotationRecover.
	Recover bool `json:"recover,omitempty"`
	// Fragile is AnnotationFragile.
	Fragile []Fragility `json:"fragile,omitempty"`
	// Stopped is whether every part has stop set.
	Stopped  bool     `json:"stopped,omitempty"`
	LastWord LastWord `json:"lastWord,omitzero"`
	// Unobserved is whether the status still describes an earlier spec. A Component's and an Addon's mean the same.
	Unobserved bool `json:"unobserved,omitempty"`
	// EditedAt is when it was last changed, if it is Unobserved and that is known. A Component's means the same.
	EditedAt Seconds `json:"editedAt,omitempty"`
	// DeletedAt is when its deletion began, and Termination is then its terminationPolicy.
	DeletedAt   Seconds `json:"deletedAt,omitempty"`
	Termination string  `json:"termination,omitempty"`
	// Finalizers are kept only while it is being deleted.
	Finalizers []string `json:"finalizers,omitempty"`
	// OldAPI is whether AnnotationAPI leaves it to the controllers of KubeBlocks 0.9, although a later release serves it.
	OldAPI bool `json:"oldAPI,omitempty"`
	// Definition and Topology name its ClusterDefinition and the topology in that, if it has them.
	Definition string  `json:"definition,omitempty"`
	Topology   string  `json:"topology,omitempty"`
	Applied    Applied `json:"applied,omitempty"`
	Moving
}

// Kind implements Fact.
func (*Cluster) Kind() Kind { return KindCluster }

// Part is one component or sharding in a Cluster's spec.
type Part struct {
	Name string `json:"name"`
	// Path is the JSON pointer of the component's spec or the sharding's template.
	Path string `json:"path"`
	// Shards is 0 for a plain component.
	Shards   int32 `json:"shards,omitempty"`
	Replicas int32 `json:"replicas,omitempty"`
	// Spec is nil in a log of format 1.
	Spec *PartSpec `json:"spec,omitempty"`
}

// PartSpec is what a Component will be made from. Its fields mean what a Component's do.
type PartSpec struct {
	PodLabels Labels             `json:"podLabels,omitempty"`
	Requests  Resources          `json:"requests,omitzero"`
	Templates []InstanceTemplate `json:"templates,omitempty"`
	Claims    []ClaimTemplate    `json:"claims,omitempty"`
	Runtime
	MergesPolicies bool `json:"mergesPolicies,omitempty"`
	// ShardingDefinition matches the names of a sharding's definitions.
	ShardingDefinition string `json:"shardingDefinition,omitempty"`
	// InlineDefinition is componentDefRef, which names one of the ClusterDefinition's Inline.
	InlineDefinition string `json:"inlineDefinition,omitempty"`
	// ShardsApart is whether an annotation asks KubeBlocks to keep the pods of each shard on separate nodes.
	ShardsApart bool `json:"shardsApart,omitempty"`
}

// ClaimTemplate is one of a component's volumeClaimTemplates. An empty Class stands for the default StorageClass.
type ClaimTemplate struct {
	Name string `json:"name"`
	ClaimSpec
}

// Place says which pods of a Cluster a policy is for. The zero Place is the whole cluster.
type Place struct {
	Part          string `json:"part,omitempty"`
	ShardTemplate string `json:"shardTemplate,omitempty"`
	// Template is an instance template.
	Template string `json:"template,omitempty"`
}

// PlacedPolicy is a schedulingPolicy and where it stands in a Cluster.
type PlacedPolicy struct {
	Place
	// Path is the JSON pointer of the schedulingPolicy, so only watchers know where each version keeps them.
	Path   string `json:"path"`
	Policy Policy `json:"policy"`
}

// Component is a KubeBlocks Component: one component of a Cluster, or one shard.
type Component struct {
	Meta
	// Labels hold its cluster, short name, sharding and shard template.
	Labels Labels `json:"labels,omitempty"`
	// PodLabels is spec.labels, which its pods will carry too.
	PodLabels Labels `json:"podLabels,omitempty"`
	// Replicas counts all its pods, those of Templates included.
	Replicas int32  `json:"replicas,omitempty"`
	Policy   Policy `json:"policy,omitzero"`
	// Requests are those of spec.resources, with a limit standing in for a missing request.
	Requests  Resources          `json:"requests,omitzero"`
	Templates []InstanceTemplate `json:"templates,omitempty"`
	Claims    []ClaimTemplate    `json:"claims,omitempty"`
	// MergesPolicies is whether a template's policy adds to the component's, as before 1.0, instead of replacing it.
	// Templates hold the sum.
	MergesPolicies bool     `json:"mergesPolicies,omitempty"`
	Phase          string   `json:"phase,omitempty"`
	Unobserved     bool     `json:"unobserved,omitempty"`
	LastWord       LastWord `json:"lastWord,omitzero"`
	EditedAt       Seconds  `json:"editedAt,omitempty"`
	DeletedAt      Seconds  `json:"deletedAt,omitempty"`
	OldAPI         bool     `json:"oldAPI,omitempty"`
	Runtime
	Lifecycle
}

// Kind implements Fact.
func (*Component) Kind() Kind { return KindComponent }

// Part names the entry of the Cluster's spec that the Component was made from.
func (c *Component) Part() string {
	if sharding := c.Labels.Get(LabelSharding); sharding != "" {
		return sharding
	}
	return c.Labels.Get(LabelComponent)
}

// InstanceTemplate overrides a component's settings for some of its pods.
type InstanceTemplate struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas,omitempty"`
	// Policy and Requests are nil where the template takes the component's.
	Policy   *Policy    `json:"policy,omitempty"`
	Requests *Resources `json:"requests,omitempty"`
	// Detail is nil if it sets nothing more, and in a Workload.
	Detail *TemplateDetail `json:"detail,omitempty"`
}

// Workload is an InstanceSet. It has the name of its Component.
type Workload struct {
	Meta
	Labels   Labels `json:"labels,omitempty"`
	Replicas int32  `json:"replicas,omitempty"`
	// Pod is the spec of the pod template; never nil.
	Pod       *PodSpec           `json:"pod"`
	Templates []InstanceTemplate `json:"templates,omitempty"`
	// Pins is AnnotationPins.
	Pins Pins `json:"pins,omitempty"`
	// PinsAsTyped is that annotation's text, if a person has written it otherwise than KubeBlocks would.
	PinsAsTyped string `json:"pinsAsTyped,omitempty"`
	// PinsUnreadable is whether that annotation is there but malformed.
	PinsUnreadable bool `json:"pinsUnreadable,omitempty"`
	// InstanceAPI is spec.enableInstanceAPI, under which KubeBlocks rejects pins.
	InstanceAPI bool `json:"instanceAPI,omitempty"`
	// Settled is whether the status describes the present spec.
	Settled bool `json:"settled,omitempty"`
	// Revisions is the revision that each pod should have. It is empty where KubeBlocks has compressed it.
	Revisions map[string]string `json:"revisions,omitempty"`
	// Held is whether the update strategy keeps some pods outdated on purpose: OnDelete, or a partial roll.
	Held bool `json:"held,omitempty"`
	// Paused is whether KubeBlocks has been told not to create its pods: paused or stopped.
	Paused bool `json:"paused,omitempty"`
	// Roles names all the roles of the engine; a replica is available only while it has one.
	Roles []string `json:"roles,omitempty"`
	// MinReadySeconds is how long a replica must have been Ready to be available.
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`
	// PrimaryRoles are the roles that rank above the others. Roles of equal priority have none.
	PrimaryRoles []string `json:"primaryRoles,omitempty"`
	// VotingRoles are those with participatesInQuorum.
	VotingRoles []string `json:"votingRoles,omitempty"`
	// MinorRoles rank below the role that is next to the primary's, as a learner does below a follower.
	MinorRoles []string `json:"minorRoles,omitempty"`
	Ledger     Ledger   `json:"ledger,omitzero"`
	// Ordered is whether each pod is made only once the one before it is available: OrderedReady, the default.
	Ordered   bool     `json:"ordered,omitempty"`
	LastWord  LastWord `json:"lastWord,omitzero"`
	Newcomers []Joiner `json:"newcomers,omitempty"`
}

// Kind implements Fact.
func (*Workload) Kind() Kind { return KindWorkload }

// Addon is a KubeBlocks Addon.
type Addon struct {
	Meta
	// Enabled is spec.install.enabled.
	Enabled    bool     `json:"enabled,omitempty"`
	Unobserved bool     `json:"unobserved,omitempty"`
	Phase      string   `json:"phase,omitempty"`
	Ledger     Ledger   `json:"ledger,omitzero"`
	LastWord   LastWord `json:"lastWord,omitzero"`
}

// Kind implements Fact.
func (*Addon) Kind() Kind { return KindAddon }
