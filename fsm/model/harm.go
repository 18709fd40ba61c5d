package model

import (
	"cmp"
	"slices"
)

// Harm is how badly off a database is while an operation is blocked. It is "" for an operation that is getting on.
type Harm string

// The harms.
const (
	// DataAtRisk is a database whose last copy may be lost or about to be wiped, or that runs without its data.
	DataAtRisk Harm = "DataAtRisk"
	// DatabaseDown is a component that has served, and has no replica that can take writes.
	DatabaseDown Harm = "DatabaseDown"
	// Degraded is a component that serves with fewer replicas, or less apart, than it should.
	Degraded Harm = "Degraded"
	// OperationStuck is any other blocked operation.
	OperationStuck Harm = "OperationStuck"
)

// Harms lists the harms, worst first.
func Harms() []Harm { return []Harm{DataAtRisk, DatabaseDown, Degraded, OperationStuck} }

// Urgent reports whether the harm is worth waking a person for.
func (h Harm) Urgent() bool { return h == DataAtRisk || h == DatabaseDown }

// WorstFirst orders harms, with none last.
func WorstFirst(a, b Harm) int {
	ranked := append(Harms(), "")
	return cmp.Compare(slices.Index(ranked, a), slices.Index(ranked, b))
}
