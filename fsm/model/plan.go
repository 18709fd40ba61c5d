package model

import (
	"slices"
	"time"

	"github.com/berth/berth/store"
)

// Informers are not ordered against each other, so a healthy operation can look wrong for a moment. A diagnosis that
// leads to no repair is told only once it has lasted.
const (
	BriefPatience = 250 * time.Millisecond
	ShortPatience = 2 * time.Second
	LongPatience  = 30 * time.Second
	// StallAfter is the age from which a step that KubeBlocks normally takes at once counts as stalled.
	StallAfter = 5 * time.Minute
)

// Plan is what a state's handler returns: a diagnosis, and the next write of its repair if there is one.
// The zero Plan says that all is well. Its methods return a changed copy.
type Plan struct { // These are the fields of a Diagnosis, with phrases for its sentences.
	Reason, Refusal Reason
	Cause, Origin   Phrase
	Advice          Phrases
	Blocked         bool
	Harm            Harm
	Nodes           []NodeGroup
	Verdict         Verdict
	Commands        []Command
	Stack           string

	// Needs lists every repair that the proof counts on, the later ones too.
	Needs []Repair
	// Next is nil while the repair waits, and Awaits may say for what.
	Next   *Write
	Awaits Phrase
	// Deliberate marks a wait that berth has chosen, which is no stall however long it lasts.
	Deliberate bool
	Hold       *Hold
	// Patience is how long the diagnosis must last before it is told or acted on; 0 takes the verdict's default.
	Patience time.Duration
	// Since is when the trouble began, by the objects' own timestamps; zero leaves that to the observation.
	Since store.Seconds
	// Via extends the operation's chain to Pod, where the diagnosis is about one pod of several.
	Via []store.Key
	Pod *store.Pod
	// Affects lists what the repair touches beside the chain, for berth/ignore.
	Affects []store.Key
	// Concerns lists the nodes that are told of the diagnosis too.
	Concerns []*store.Node
	// Course replaces that of the observation.
	Course *Course
}

// Hold reserves a node for a pod, from the choice until the pod is observed bound. Its JSON is part of the event log.
type Hold struct {
	Pod  store.Ref `json:"pod"`
	Node string    `json:"node"`
}

// Blocking starts the diagnosis of an operation that is not getting on.
func Blocking(reason Reason, cause Phrase) Plan {
	return Plan{Reason: reason, Cause: cause, Blocked: true}
}

// Warning starts the diagnosis of an operation that is getting on.
func Warning(reason Reason, cause Phrase) Plan { return Plan{Reason: reason, Cause: cause} }

// Diagnosis puts the plan's findings into words.
func (p Plan) Diagnosis() Diagnosis {
	return Diagnosis{
		Reason: p.Reason, Cause: Say(p.Cause), Blocked: p.Blocked, Harm: p.Harm, Nodes: p.Nodes, Origin: Say(p.Origin),
		Verdict: p.Verdict, Refusal: p.Refusal, Advice: p.Advice.String(), Commands: p.Commands, Stack: p.Stack,
	}
}

// Found reports whether the plan has a diagnosis.
func (p Plan) Found() bool { return p.Reason != "" }

// Repairs reports whether berth means to repair the operation.
func (p Plan) Repairs() bool { return p.Verdict == WillRepair }

// LeftToPerson reports whether the operation is blocked and berth has decided against repairing it.
func (p Plan) LeftToPerson() bool { return p.Blocked && !p.Repairs() && p.Verdict != Undecided }

// Because replaces the cause with a more telling one.
func (p Plan) Because(reason Reason, cause Phrase) Plan {
	p.Reason, p.Cause = reason, cause
	return p
}

// From says where the deciding rule came from.
func (p Plan) From(origin Phrase) Plan {
	p.Origin = origin
	return p
}

// Explain gives a verdict with no repair in view. It drops any earlier verdict, with its write and its commands.
func (p Plan) Explain(verdict Verdict, advice Phrase) Plan {
	return Plan{
		Reason: p.Reason, Cause: p.Cause, Origin: p.Origin, Blocked: p.Blocked, Harm: p.Harm, Nodes: p.Nodes, Stack: p.Stack,
		Since: p.Since, Via: p.Via, Pod: p.Pod, Verdict: verdict, Advice: Phrases{advice},
	}
}

// Refuse leaves the operation to a person, because of a guard.
func (p Plan) Refuse(guard Reason, advice Phrase) Plan {
	p = p.Explain(NeedsPerson, advice)
	p.Refusal = guard
	return p
}

// Repair promises a repair, of which next is the present step. how completes "berth will".
func (p Plan) Repair(next *Write, needs []Repair, how Phrase) Plan {
	p = p.Explain(WillRepair, promise{how})
	p.Next, p.Needs = next, needs
	return p
}

// Also adds a sentence to the advice.
func (p Plan) Also(advice Phrase) Plan {
	p.Advice = append(slices.Clip(p.Advice), advice)
	return p
}

// Run sets the commands that carry out the advice.
func (p Plan) Run(commands ...Command) Plan {
	p.Commands = commands
	return p
}

// After sets how long the diagnosis must last.
func (p Plan) After(patience time.Duration) Plan {
	p.Patience = patience
	return p
}

// Dated sets when the trouble began.
func (p Plan) Dated(since store.Seconds) Plan {
	p.Since = since
	return p
}

// About says which pod the diagnosis is about, and the objects that lead to it.
func (p Plan) About(pod *store.Pod, via ...store.Key) Plan {
	p.Pod, p.Via = pod, slices.Concat(via, p.Via)
	return p
}
