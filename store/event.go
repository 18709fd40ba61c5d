package store

// Event is a Kubernetes Event that can explain a stall. Events expire, and berth may lack the right to read them.
type Event struct {
	Meta
	// Object is what it is about. Compare the UID, where there is one: an Event outlives the pod whose name it bears.
	Object Ref    `json:"object,omitzero"`
	Reason string `json:"reason,omitempty"`
	// Message is as in a LastWord.
	Message string  `json:"message,omitempty"`
	First   Seconds `json:"first,omitempty"`
	Last    Seconds `json:"last,omitempty"`
}

// Kind implements Fact.
func (*Event) Kind() Kind { return KindEvent }

// LastWord is what an object's status says of a failure or a wait. It is zero if the status tells of neither.
type LastWord struct {
	Reason string `json:"reason,omitempty"`
	// Message holds only those phrases of the original that are known to quote no secret. It is often empty.
	Message string  `json:"message,omitempty"`
	At      Seconds `json:"at,omitempty"`
}
