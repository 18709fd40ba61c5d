package report

import (
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Missing is what berth needed and was not shown.
type Missing struct {
	Kinds []store.Kind `json:"kinds"`
	// Forbidden is whether the API server withheld them; otherwise the files lack them.
	Forbidden bool `json:"forbidden,omitempty"`
	// Command takes a whole dump.
	Command string `json:"command"`
}

func missingIn(a *fsm.Assessment) *Missing {
	if len(a.Missing) == 0 {
		return nil
	}
	return &Missing{Kinds: a.Missing, Forbidden: len(a.Forbidden) > 0, Command: "berth dump > dump.yaml"}
}

func (m *Missing) sentence() string {
	if m.Forbidden {
		return "These credentials may not list every " + model.AnyOf(m.Kinds) + ". Someone who may can take a dump, for --dump dump.yaml:"
	}
	return "Objects are missing from the files, which hold no " + model.AnyOf(m.Kinds) + ". Take a whole dump, and give --dump that alone:"
}
