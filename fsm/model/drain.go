package model

// Drain is the machine that holds evictions.
const Drain Machine = "drain"

// NodeStays is why a move is undone when its drain has been called off.
const NodeStays = "Its node is no longer leaving."

// The reasons of drains.
const (
	// DrainHeld: a replica is on a leaving node, and berth expects to clear it.
	DrainHeld Reason = "DrainHeld"
	// DrainBlocked: a replica is on a leaving node, and berth cannot clear it.
	DrainBlocked Reason = "DrainBlocked"
	// DrainUnguarded: berth cannot write its budget.
	DrainUnguarded  Reason = "DrainUnguarded"
	EvictionAllowed Reason = "EvictionAllowed"
)
