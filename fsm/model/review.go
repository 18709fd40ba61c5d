package model

import (
	"reflect"
	"time"

	"github.com/berth/berth/store"
)

// Review is an object that the API server is about to store. A new object has no UID yet, and a Job's pod no name.
// Its JSON is part of the event log.
type Review struct {
	Now time.Time `json:"time"`
	// Pod is the pod or, beside Job, the Job's template.
	Pod     *store.Pod     `json:"pod,omitempty"`
	Job     *store.Job     `json:"job,omitempty"`
	Request *store.Request `json:"request,omitempty"`
	Cluster *store.Cluster `json:"cluster,omitempty"`
	// Stored is, for an update, the Cluster as it is, and Renamed is what berth has noted on it.
	Stored  *store.Cluster `json:"stored,omitempty"`
	Renamed Renamed        `json:"renamed,omitzero"`
	// Done, if set, is closed once nobody waits for the answer. The work then ends early, and its decisions are worthless.
	Done <-chan struct{} `json:"-"`
}

// ByMover reports whether the review is of an update that writes the record of a move, which only berth does.
func (r Review) ByMover() bool {
	return r.Stored != nil && r.Cluster.Move != nil && !reflect.DeepEqual(r.Cluster.Move, r.Stored.Move)
}

// Renamed records which rules of a Cluster were renamed, so that they can be kept after the Backup has gone.
// It is stored on the Cluster, as JSON.
type Renamed struct {
	// Namespace and Cluster name the source.
	Namespace string `json:"namespace"`
	Cluster   string `json:"cluster"`
	// Rules holds a digest of each rule and of its place.
	Rules []string `json:"rules"`
}

// Mutation is a change to an object under review.
type Mutation struct {
	// Hostname is the hostname label that the pod is to select.
	Hostname string `json:"hostname,omitempty"`
	// Waived lists the pod's required anti-affinity terms that are to go, by ascending index.
	Waived []int `json:"waived,omitempty"`
	// Edits are for a Cluster, and Renamed is what to note on it.
	Edits   []Edit  `json:"edits,omitempty"`
	Renamed Renamed `json:"renamed,omitzero"`
	// Sizes are for an updated Cluster, and Move is the record that it is to carry.
	Sizes []Resize    `json:"sizes,omitempty"`
	Move  *store.Move `json:"move,omitempty"`
}

// Resize gives a size to the part of a Cluster at a JSON pointer.
type Resize struct {
	Path string     `json:"path"`
	Size store.Size `json:"size"`
}
