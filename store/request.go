package store

// Request is a KubeBlocks OpsRequest.
type Request struct {
	Meta
	// Type is spec.type, such as RebuildInstance or Restore.
	Type    string `json:"type,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Phase   string `json:"phase,omitempty"`
	Force   bool   `json:"force,omitempty"`
	// Completed is when it ended.
	Completed Seconds `json:"completed,omitempty"`
	// MadeFor is empty unless berth made the request.
	MadeFor Purpose `json:"madeFor,omitempty"`
	// Moves is AnnotationMoves.
	Moves string `json:"moves,omitempty"`
	// Approved is set by AnnotationApprove.
	Approved bool          `json:"approved,omitempty"`
	Rebuilds []RebuildItem `json:"rebuilds,omitempty"`
	// Backup is what a request of type Restore restores.
	Backup *Key `json:"backup,omitempty"`
	// Previous is, for a scaling request, what each component had before it.
	Previous map[string]Scale `json:"previous,omitempty"`
	Ledger   Ledger           `json:"ledger,omitzero"`
	// Started is when KubeBlocks began to carry it out.
	Started Seconds `json:"started,omitempty"`
	Cancel  bool    `json:"cancel,omitempty"`
	// Parts names the components or shardings that its spec names. A Start or a Stop that names none is for all.
	Parts []string `json:"parts,omitempty"`
	// Pending lists the objects in its progress that have not succeeded.
	Pending []Key `json:"pending,omitempty"`
	// LastWord is its newest condition; once it has failed, the one that says why.
	LastWord LastWord `json:"lastWord,omitzero"`
	// Serial is whether a request of type Restore fills the volumes one after another.
	Serial bool `json:"serial,omitempty"`
	// Changes are those of a scaling, an expansion or an upgrade.
	Changes []PartChange `json:"changes,omitempty"`
	// PointInTime is the moment to which a request of type Restore replays a log archive.
	PointInTime Seconds `json:"pointInTime,omitempty"`
	// Steps are the first few entries of its progress that have not succeeded, the failed ones first.
	Steps     []ProgressDetail `json:"steps,omitempty"`
	Handovers []Handover       `json:"handovers,omitempty"`
}

// ProgressDetail is one entry of a request's progress.
type ProgressDetail struct {
	Part string `json:"part,omitempty"`
	// Object is the pod, claim or Job that it is about, if any.
	Object Key `json:"object,omitzero"`
	// Action names the action of a request of type Custom, or is PreCheck.
	Action string `json:"action,omitempty"`
	// Role is the one that a switchover is to move.
	Role   string `json:"role,omitempty"`
	Status string `json:"status,omitempty"`
	// Message is as in a LastWord.
	Message string `json:"message,omitempty"`
}

// PreCheck is the Action of a Step that stands for the preconditions of a request of type Custom.
const PreCheck = "preCheck"

// Handover is one entry of a request of type Switchover. To is empty if the engine is to choose.
type Handover struct {
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

// Purpose is why berth made a request.
type Purpose string

// The purposes.
const (
	ForRecovery Purpose = "recovery"
	ForMove     Purpose = "move"
	ForDrain    Purpose = "drain"
)

// Kind implements Fact.
func (*Request) Kind() Kind { return KindRequest }

// Ended reports whether KubeBlocks has stopped working on the request.
func (r *Request) Ended() bool {
	switch r.Phase {
	case "Succeed", "Failed", "Aborted", "Cancelled":
		return true
	}
	return false
}

// Scale is a component's size. A part that the request did not record is nil.
type Scale struct {
	Replicas *int32     `json:"replicas,omitempty"`
	Requests *Resources `json:"requests,omitempty"`
}

// RebuildItem is one instance of a rebuild request, with its progress.
type RebuildItem struct {
	// Part is the component or sharding.
	Part string `json:"part"`
	// Instance is the pod to be rebuilt.
	Instance string `json:"instance"`
	Target   string `json:"target,omitempty"`
	InPlace  bool   `json:"inPlace,omitempty"`
	// Backup names the Backup that an in-place rebuild restores, in the request's namespace.
	Backup string `json:"backup,omitempty"`
	// Unpinned marks a release up to 0.9.0, which pins the helper and never the database pod. Those have no inPlace
	// field, so in-place progress on a request without it gives them away.
	Unpinned bool  `json:"unpinned,omitempty"`
	Stage    Stage `json:"stage,omitempty"`
	// NewPod is the pod that a scale-out's progress names.
	NewPod string `json:"newPod,omitempty"`
}

// Stage is how far KubeBlocks says that a Rebuild has come. It is read from the progress message, which is not kept.
type Stage string

// The stages. A message that berth does not know is StageUnknown, which proves nothing.
const (
	StageUnknown Stage = ""
	// StagePreparing: a helper is filling temporary volumes, or the volumes are being swapped.
	StagePreparing Stage = "Preparing"
	// StageHandedOver: the instance has its new volumes, and the old pod has been told to go.
	StageHandedOver Stage = "HandedOver"
	StageScalingOut Stage = "ScalingOut"
	StageSucceeded  Stage = "Succeeded"
	StageFailed     Stage = "Failed"
)
