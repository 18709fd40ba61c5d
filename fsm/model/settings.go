package model

import (
	"time"

	"github.com/berth/berth/store"
)

// Repair is a kind of repair that can be switched off.
type Repair string

// The repairs.
const (
	// Place binds a helper pod that only an accidental inter-pod rule holds back.
	Place Repair = "place"
	// Rewrite changes a restored Cluster's selectors from the source's name to its own.
	Rewrite Repair = "rewrite"
	// Repin writes and releases the pins of rebuilds, and replaces a misplaced pod that has not started.
	Repin Repair = "repin"
	// Tolerate gives a helper pod a toleration that the workload it serves has.
	Tolerate Repair = "tolerate"
	// Replace replaces an unbound pod that has an outdated template, or a rebuild helper with the wrong hostname.
	Replace Repair = "replace"
)

// Repairs lists every Repair.
func Repairs() []Repair { return []Repair{Place, Rewrite, Repin, Tolerate, Replace} }

// Settings are the controls. They are the first record of an event log.
type Settings struct {
	// DryRun turns each action into a Notice of what would have been done.
	DryRun bool `json:"dryRun,omitempty"`
	// Namespaces, unless empty, are the only ones whose operations are followed. Proofs still see every pod.
	Namespaces []string `json:"namespaces,omitempty"`
	Disabled   []Repair `json:"disabled,omitempty"`
	// MoveStarted allows evicting a rebuilt pod that has started on the wrong node.
	MoveStarted bool `json:"moveStarted,omitempty"`
	// MaxAttempts caps the attempts on one operation, across restarts.
	MaxAttempts int `json:"maxAttempts"`
	// RepairsPerMinute caps the attempts started in any minute; 0 lifts the cap.
	RepairsPerMinute int `json:"repairsPerMinute"`
	// StaleAfter is the age from which a blocked rebuild needs a person's approval.
	StaleAfter time.Duration `json:"staleAfter"`
	// RecoverAfter is how long the node of a replica's disk must have been gone before berth has it rebuilt; 0 is never.
	RecoverAfter time.Duration `json:"recoverAfter,omitempty"`
	// OnDrain is what berth does when a node is leaving. MaxMoves caps the moves at once, whoever began them, before it adds one.
	OnDrain  store.DrainMode `json:"onDrain,omitempty"`
	MaxMoves int             `json:"maxMoves,omitempty"`
	// BudgetOwner is the ClusterRole with which Kubernetes deletes berth's budgets. Without one, each goes with its Component.
	BudgetOwner *store.Owner `json:"budgetOwner,omitempty"`
	// Mover identifies this process in the lease of a move.
	Mover string `json:"mover,omitempty"`
	// OnlyMoves runs no machine but that of moves, as `berth move` does.
	OnlyMoves bool `json:"onlyMoves,omitempty"`
	// Forbidden lists the kinds that a command which only reads was not allowed to list.
	Forbidden []store.Kind `json:"forbidden,omitempty"`
	// NodesPerStep bounds what one step spends on operations that only the cluster at large has woken, counted as
	// operations times nodes. The rest follow in later steps. 0 lifts the bound.
	NodesPerStep int `json:"nodesPerStep,omitempty"`
}

// DefaultSettings returns the settings of `berth run` with no flags.
func DefaultSettings() Settings {
	return Settings{MaxAttempts: 5, RepairsPerMinute: 30, StaleAfter: time.Hour, MaxMoves: 2, NodesPerStep: 1000}
}
