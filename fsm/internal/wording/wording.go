// Package wording holds berth's sentences. Each finding is a type that is named for what was found, and whose String method
// words it. The package takes values only: it reads neither the view nor the store, and it decides nothing.
//
// A finding is worded some time after it is made, so its fields must not change meanwhile. No field holds prose that its caller made.
package wording

import (
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// Fixed is a phrase that has no fields.
type Fixed string

func (f Fixed) String() string { return string(f) }

// when is a part of a sentence that is there only if something holds.
func when(holds bool, text string) string { return either(holds, text, "") }

func either(holds bool, text, otherwise string) string {
	if holds {
		return text
	}
	return otherwise
}

// titled names an object with its kind, as in "Cluster a".
func titled(f store.Fact) string { return string(f.Kind()) + " " + f.Metadata().Name }

func names[F store.Fact](facts []F) []string {
	return lists.Map(facts, func(f F) string { return f.Metadata().Name })
}
