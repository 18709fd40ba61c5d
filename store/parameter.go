package store

// Parameter is the status of a KubeBlocks Parameter, which carries out the Reconfiguring request of the same name.
// The values that it sets are not kept.
type Parameter struct {
	Meta
	Phase string `json:"phase,omitempty"`
	// Component is the first component for which it has not finished.
	Component string   `json:"component,omitempty"`
	LastWord  LastWord `json:"lastWord,omitzero"`
}

// Kind implements Fact.
func (*Parameter) Kind() Kind { return KindParameter }
