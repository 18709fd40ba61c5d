package store

// ComponentDefinition is what a KubeBlocks ComponentDefinition adds to the pods of a component.
type ComponentDefinition struct {
	Meta
	Usability
	// Version is the version of the engine that it runs with no ComponentVersion.
	Version string            `json:"version,omitempty"`
	Actions []LifecycleAction `json:"actions,omitempty"`
	// Volumes names the volumes that it declares. A dump from an earlier release has only HasVolumes.
	Volumes []string `json:"volumes,omitempty"`
	// PodLabels is spec.labels.
	PodLabels Labels `json:"podLabels,omitempty"`
	// Policy holds for a component that has no schedulingPolicy.
	Policy Policy `json:"policy,omitzero"`
	// Main is the first container, whose resources a component may replace. Exporter is the one that it may switch off.
	// Others sums the rest of those that run as long as the pod.
	Main     Containers `json:"main,omitzero"`
	Exporter Containers `json:"exporter,omitzero"`
	Others   Containers `json:"others,omitzero"`
	// Init is the most that the pod requests while its init containers run.
	Init Resources `json:"init,omitzero"`
	// HostNetwork is whether its pods always use the host's network. AllocatesPorts is whether they may be told to,
	// and then get ports from KubeBlocks.
	HostNetwork    bool `json:"hostNetwork,omitempty"`
	AllocatesPorts bool `json:"allocatesPorts,omitempty"`
	// Ordered is whether each pod is made only once the one before it is available.
	Ordered bool `json:"ordered,omitempty"`
	// NoSwitchover is whether it lacks the lifecycle action that hands a role to another replica.
	NoSwitchover bool `json:"noSwitchover,omitempty"`
	// HasVolumes is whether it declares volumes for data. Without a claim template, each is an emptyDir.
	HasVolumes bool `json:"hasVolumes,omitempty"`
	// MaxReplicas is 0 where KubeBlocks enforces no limits.
	MinReplicas int32    `json:"minReplicas,omitempty"`
	MaxReplicas int32    `json:"maxReplicas,omitempty"`
	Unmodelled  []string `json:"unmodelled,omitempty"`
	Service
}

// Kind implements Fact.
func (*ComponentDefinition) Kind() Kind { return KindComponentDefinition }

// Usability says whether KubeBlocks will use a definition.
type Usability struct {
	Phase string `json:"phase,omitempty"`
	// Why is the message of a status that is not Available, as in a LastWord.
	Why string `json:"why,omitempty"`
	// Served is the API version that it was read in: v1 from KubeBlocks 1.0, and v1alpha1 before.
	Served string `json:"served,omitempty"`
	// OldAPI is as in a Cluster.
	OldAPI bool `json:"oldAPI,omitempty"`
	// Unmarked is whether it is served as v1 and has neither AnnotationAPI nor a phase.
	Unmarked bool `json:"unmarked,omitempty"`
}

// ComponentVersion lists the versions of an engine that some ComponentDefinitions can run.
type ComponentVersion struct {
	Meta
	Usability
	Offers []VersionOffer `json:"offers,omitempty"`
	// Serves names the definitions that KubeBlocks has matched it to.
	Serves []string `json:"serves,omitempty"`
}

// Kind implements Fact.
func (*ComponentVersion) Kind() Kind { return KindComponentVersion }

// VersionOffer is one compatibility rule. Each of its Definitions is a name, a prefix or a regular expression.
type VersionOffer struct {
	Definitions []string `json:"definitions,omitempty"`
	Versions    []string `json:"versions,omitempty"`
}

// Containers is what some containers take up together.
type Containers struct {
	Requests  Resources  `json:"requests,omitzero"`
	HostPorts []HostPort `json:"hostPorts,omitempty"`
	// FixedPorts are those that they take on the host's network, leaving out the ones that KubeBlocks allocates.
	FixedPorts []HostPort `json:"fixedPorts,omitempty"`
}

// ClusterDefinition is a KubeBlocks ClusterDefinition.
type ClusterDefinition struct {
	Meta
	Usability
	Topologies []Topology `json:"topologies,omitempty"`
	// Inline are its componentDefs, which stood for ComponentDefinitions before KubeBlocks 1.0.
	Inline []*ComponentDefinition `json:"inline,omitempty"`
}

// Kind implements Fact.
func (*ClusterDefinition) Kind() Kind { return KindClusterDefinition }

// Topology is one set of components and shardings that a Cluster can have.
type Topology struct {
	Name    string         `json:"name"`
	Default bool           `json:"default,omitempty"`
	Parts   []TopologyPart `json:"parts,omitempty"`
}

// TopologyPart is a component or a sharding of a Topology.
type TopologyPart struct {
	Name    string `json:"name"`
	Sharded bool   `json:"sharded,omitempty"`
	// Prefix is whether it stands for any number of components whose names begin with Name.
	Prefix bool `json:"prefix,omitempty"`
	// Definition matches the names of ComponentDefinitions or, if Sharded, of ShardingDefinitions.
	Definition string `json:"definition,omitempty"`
	// Stage is its place in the order of provisioning: it is made once those with a lower one are Running.
	Stage int `json:"stage,omitempty"`
}

// ShardingDefinition is a KubeBlocks ShardingDefinition.
type ShardingDefinition struct {
	Meta
	// Definition matches the names of the ComponentDefinitions of its shards.
	Definition string `json:"definition,omitempty"`
	// MaxShards is 0 where it sets no limits.
	MinShards int32 `json:"minShards,omitempty"`
	MaxShards int32 `json:"maxShards,omitempty"`
}

// Kind implements Fact.
func (*ShardingDefinition) Kind() Kind { return KindShardingDefinition }

// SidecarDefinition adds containers to the components of Hosts, in a cluster that has a component of one of Owners.
// Both list ComponentDefinitions.
type SidecarDefinition struct {
	Meta
	// Sidecar is spec.name. Of several definitions with the same, the last by name counts.
	Sidecar    string     `json:"sidecar,omitempty"`
	Owners     []string   `json:"owners,omitempty"`
	Hosts      []string   `json:"hosts,omitempty"`
	Containers Containers `json:"containers,omitzero"`
}

// Kind implements Fact.
func (*SidecarDefinition) Kind() Kind { return KindSidecarDefinition }

// ActionSet says which pods the restore of a Backup needs.
type ActionSet struct {
	Meta
	// PreparesData is whether a pod fills each replica's volumes before the database starts.
	PreparesData bool `json:"preparesData,omitempty"`
	// Loads is whether a Job runs once the database is up, and LoadsBeside whether it must run on a database pod's node.
	Loads       bool `json:"loads,omitempty"`
	LoadsBeside bool `json:"loadsBeside,omitempty"`
	// LoadsByExec is whether a command runs in a database pod once that is up.
	LoadsByExec bool `json:"loadsByExec,omitempty"`
	// NeedsNoBase is whether a log archive is restored without a full Backup.
	NeedsNoBase bool `json:"needsNoBase,omitempty"`
}

// Kind implements Fact.
func (*ActionSet) Kind() Kind { return KindActionSet }

// Runtime is what a component's spec says of its pods, beside their number, size and rules.
type Runtime struct {
	// Definition names its ComponentDefinition. In a Cluster it may be a prefix or a regular expression.
	Definition string `json:"definition,omitempty"`
	// Version is its serviceVersion.
	Version string `json:"version,omitempty"`
	// OverLimit names a resource of which it requests more than its limit.
	OverLimit string `json:"overLimit,omitempty"`
	// Offline names the pods that are not to exist.
	Offline     []string `json:"offline,omitempty"`
	Stopped     bool     `json:"stopped,omitempty"`
	NoExporter  bool     `json:"noExporter,omitempty"`
	HostNetwork bool     `json:"hostNetwork,omitempty"`
	// KeepsClaims is whether the claims of a replica that is scaled in remain: whenScaled is Retain.
	KeepsClaims bool `json:"keepsClaims,omitempty"`
	// SharedClaims are those in spec.volumes, which every pod mounts.
	SharedClaims []string `json:"sharedClaims,omitempty"`
	// Unmodelled names each field that bears on its pods in a way that berth does not work out.
	Unmodelled []string `json:"unmodelled,omitempty"`
}

// TemplateDetail is what an instance template sets beside its number of pods and its rules.
type TemplateDetail struct {
	PodLabels Labels `json:"podLabels,omitempty"`
	// Requests are its own alone.
	Requests Resources `json:"requests,omitzero"`
	// Claims replace the component's of the same names.
	Claims []ClaimTemplate `json:"claims,omitempty"`
}

// PartChange is what a request does to one component or sharding.
type PartChange struct {
	Part string `json:"part"`
	// Shards and Replicas are the new totals, where the request gives them.
	Shards   *int32 `json:"shards,omitempty"`
	Replicas *int32 `json:"replicas,omitempty"`
	// Out and In add and remove replicas.
	Out *ReplicaChange `json:"out,omitempty"`
	In  *ReplicaChange `json:"in,omitempty"`
	// NewTemplates are added with their pods.
	NewTemplates []InstanceTemplate `json:"newTemplates,omitempty"`
	// Backup fills the volumes of the new replicas.
	Backup *Key `json:"backup,omitempty"`
	// Requests holds the new resources of each instance template that gets any, and under "" those of the component.
	Requests map[string]Resources `json:"requests,omitempty"`
	// OverLimit is as in a Runtime.
	OverLimit string `json:"overLimit,omitempty"`
	// Definition and Version are those of an upgrade. Nil keeps the present one, and "" lets KubeBlocks choose.
	Definition *string `json:"definition,omitempty"`
	Version    *string `json:"version,omitempty"`
	// Sizes holds the new size in bytes of each claim template that is expanded.
	Sizes map[string]int64 `json:"sizes,omitempty"`
}

// ReplicaChange is one direction of a horizontal scaling.
type ReplicaChange struct {
	// Count is nil if it is the sum of the rest.
	Count *int32 `json:"count,omitempty"`
	// Templates holds how many of them belong to each instance template.
	Templates map[string]int32 `json:"templates,omitempty"`
	// Pods are brought online, or taken offline.
	Pods []string `json:"pods,omitempty"`
}
