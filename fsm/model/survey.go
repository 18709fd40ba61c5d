package model

import (
	"slices"
	"time"

	"github.com/berth/berth/store"
)

// Exec is one of berth's constant programs, to be run in a container of a database pod.
type Exec struct {
	Pod       store.Ref `json:"pod"`
	Container string    `json:"container"`
	// Program is its name. Args reach it as arguments, and never as part of its text.
	Program string   `json:"program"`
	Args    []string `json:"args,omitempty"`
}

// Survey is what the replicas of one component have said of themselves. The primary's first answer names the position to
// reach, and Second has each one's last answer.
type Survey struct {
	// Asked is when the questions were sent, and At when the engine of berth was told of the answers.
	Asked  time.Time `json:"asked,omitzero"`
	At     time.Time `json:"at,omitzero"`
	First  []Answer  `json:"first,omitempty"`
	Second []Answer  `json:"second,omitempty"`
	// Fault says why nobody could be asked.
	Fault string `json:"fault,omitempty"`
}

// Answer is what one server has said, parsed. It holds nothing of the raw output but numbers and identifiers.
type Answer struct {
	Pod store.Ref `json:"pod"`
	// Fault says why there is no answer, as in "it refused the password". All else is then empty.
	Fault string `json:"fault,omitempty"`
	// Server identifies the server to its peers.
	Server  string `json:"server,omitempty"`
	Primary bool   `json:"primary,omitempty"`
	// History names the line of writes that Position counts in. Positions in different histories cannot be compared.
	History  string `json:"history,omitempty"`
	Position uint64 `json:"position,omitempty"`
	// Writes lists what it holds, in an engine where Position only counts that.
	Writes []Writes `json:"writes,omitempty"`
	// LogsSince is the time from which it could still send a replica each write.
	LogsSince store.Seconds `json:"logsSince,omitempty"`
	// Following is whether it is receiving a primary's writes, and Filling whether it has yet to finish a full copy.
	Following bool `json:"following,omitempty"`
	Filling   bool `json:"filling,omitempty"`
	// Upstream is the address that it has been told to follow, in an engine whose watchers name the primary by one.
	Upstream string `json:"upstream,omitempty"`
	// Copied grows while a full copy is made. On a replica it counts bytes.
	Copied uint64 `json:"copied,omitempty"`
	// Barred is whether it may not be promoted, and Priority is the engine's setting for that.
	Barred   bool   `json:"barred,omitempty"`
	Priority string `json:"priority,omitempty"`
	// Watch is set by a server that watches over others.
	Watch *Watch `json:"watch,omitempty"`
}

// Writes is a run of transactions that one server has numbered.
type Writes struct {
	Source string `json:"source"`
	First  uint64 `json:"first"`
	Last   uint64 `json:"last"`
}

// Watch is what a server that takes part in elections believes.
type Watch struct {
	// Primary is a Server. Unsettled is whether that seems to be down, or is being replaced.
	Primary   string `json:"primary,omitempty"`
	Unsettled bool   `json:"unsettled,omitempty"`
	// Address is where it tells replicas to find the primary.
	Address string `json:"address,omitempty"`
	// Replicas are those that it might promote, and Peers those that vote beside it.
	Replicas []Watched `json:"replicas,omitempty"`
	Peers    []Watched `json:"peers,omitempty"`
	// Others is whether it also watches over the primary of another database.
	Others bool `json:"others,omitempty"`
}

// Watched is one server as another sees it.
type Watched struct {
	Server string `json:"server,omitempty"`
	Down   bool   `json:"down,omitempty"`
	Barred bool   `json:"barred,omitempty"`
	// Pod is set by an engine that names its members. Awaited is whether one has been added, and has never started.
	Pod     string `json:"pod,omitempty"`
	Awaited bool   `json:"awaited,omitempty"`
}

// Lags reports whether a replica that follows a primary has yet to reach the position which that named first.
func (s *Survey) Lags(replica Answer) bool {
	return replica.Following && slices.ContainsFunc(s.First, func(primary Answer) bool {
		return primary.Primary && replica.History == primary.History && replica.Position < primary.Position
	})
}
