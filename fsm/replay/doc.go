// Package replay writes the event log, and runs one through the machines again.
//
// A log holds everything that the engine was told and everything that it decided. The engine is deterministic, so an
// incident's log reproduces the incident with no cluster: see Play, Verify, and Check for use in a Go test.
//
// # Format
//
// A log is UTF-8 JSON Lines. Each line is a record with a type. A field with an empty or zero value is left out.
//
//	log        = header { checkpoint | step | review | gap | header }
//	checkpoint = { put } checkpoint-record
//	step       = { put | delete } { result } step-record { decision }
//	review     = { put | delete } review-record { decision }
//
// The types of record, with their fields:
//
//	header      format, berth, settings          An engine starts, knowing nothing.
//	put         kind, fact                       The new state of an object.
//	delete      kind, namespace, name            An object is gone.
//	result      result                           An action has ended.
//	step        time, mode, orders, decisions    The engine takes in the records since the last step, if there are any.
//	review      review, decisions                The webhook has decided. The puts and deletes before it are what it saw
//	                                             otherwise than the engine, and change nothing for later steps.
//	decision    decision                         One output of that step or review, whose field decisions counts them.
//	checkpoint  memory                           The puts before it are the whole store, and memory the rest of the engine's state.
//	gap         lost                             Records are missing. No step may follow before a checkpoint or a header.
//
// A fact is the JSON of its kind's type in package store. The other values are the JSON of Settings, Result, Mode, Order,
// Review and Decision in package model.
//
// A release may add fields within a format. A new type of record, a new kind or a changed meaning raises the format, and every
// release reads all earlier ones. Format 2 added the record review, and the kinds Event, ActionSet and four kinds of definition.
// Format 3 added the orders of a step, and the kinds PodDisruptionBudget, NodeClaim, ComponentVersion and Parameter.
package replay
