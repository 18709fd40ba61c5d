// Package wording holds berth's sentences. Each finding is a type that is named for what was found, and whose String method
// words it. The package takes values only: it reads neither the view nor the store, and it decides nothing.
//
// A finding is worded long after it is made, so its fields must not change meanwhile. No field holds prose that its caller made.
package wording

// Fixed is a phrase that has no fields.
type Fixed string

func (f Fixed) String() string { return string(f) }
