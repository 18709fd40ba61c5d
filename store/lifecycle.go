package store

// LifecycleAction is a lifecycle action: a command of a ComponentDefinition that KubeBlocks has the agent in a pod run.
type LifecycleAction struct {
	// Name is its field in spec.lifecycleActions, such as memberLeave.
	Name string `json:"name"`
	// After is its preCondition, such as ClusterReady.
	After string `json:"after,omitempty"`
	// Selector is its targetPodSelector, and Role the role that the selector Role means.
	Selector string `json:"selector,omitempty"`
	Role     string `json:"role,omitempty"`
}

// The lifecycle actions that KubeBlocks 1.0 runs. It declares readonly and readwrite too, and never calls them.
const (
	PostProvision    = "postProvision"
	PreTerminate     = "preTerminate"
	RoleProbe        = "roleProbe"
	AvailableProbe   = "availableProbe"
	Switchover       = "switchover"
	MemberJoin       = "memberJoin"
	MemberLeave      = "memberLeave"
	DataDump         = "dataDump"
	DataLoad         = "dataLoad"
	Reconfigure      = "reconfigure"
	AccountProvision = "accountProvision"
)

// AnnotationSkipPreTerminate lets a Component be deleted without its preTerminate action.
const AnnotationSkipPreTerminate = "apps.kubeblocks.io/skip-pre-terminate"

// AnnotationAPI names the API version whose controllers are to act on an object of KubeBlocks.
const AnnotationAPI = "kubeblocks.io/crd-api-version"

// Lifecycle is what a Component records of its actions.
type Lifecycle struct {
	// Provisioned is whether postProvision has succeeded, and MayTerminate whether preTerminate has, or is to be skipped.
	Provisioned  bool `json:"provisioned,omitempty"`
	MayTerminate bool `json:"mayTerminate,omitempty"`
	// AccountsPending and Unavailable say since when the conditions SystemAccountProvision and Available have been False.
	AccountsPending Seconds `json:"accountsPending,omitempty"`
	Unavailable     Seconds `json:"unavailable,omitempty"`
}

// Joiner is a replica that a scale-out has added, and that still has to load its data or to join the others.
type Joiner struct {
	Name     string `json:"name"`
	Unjoined bool   `json:"unjoined,omitempty"`
	Unloaded bool   `json:"unloaded,omitempty"`
	// LoadFailed is whether its agent has reported an error while it loaded.
	LoadFailed bool `json:"loadFailed,omitempty"`
}
