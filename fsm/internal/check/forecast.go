package check

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Ending says how something would end.
type Ending string

const (
	// EndsWell: every pod gets a node, whatever the scheduler chooses.
	EndsWell Ending = "EndsWell"
	// NeedsDaemon: it ends well if berth's daemon repairs it on the way.
	NeedsDaemon Ending = "NeedsDaemon"
	CannotTell  Ending = "CannotTell"
	// EndsTogether: every pod gets a node, but replicas that belong apart may share one.
	EndsTogether Ending = "EndsTogether"
	// Sticks: it waits for good, by some or by all choices of the scheduler.
	Sticks Ending = "Sticks"
	// Fails: KubeBlocks refuses it.
	Fails Ending = "Fails"
	// GoesDown: a database would lose its majority, or every replica that is up.
	GoesDown Ending = "GoesDown"
	// RisksData: it would delete the volumes of a primary or of the last copy.
	RisksData Ending = "RisksData"
)

var bestFirst = []Ending{EndsWell, NeedsDaemon, CannotTell, EndsTogether, Sticks, Fails, GoesDown, RisksData}

func (e Ending) rank() int { return slices.Index(bestFirst, e) }

// proven holds if every pod gets to where it belongs, with the daemon or without.
func (e Ending) proven() bool { return e == EndsWell || e == NeedsDaemon }

// The reasons that only a check gives.
const (
	notFound         model.Reason = "NotFound"
	invalid          model.Reason = "Invalid"
	wrongPhase       model.Reason = "WrongPhase"
	sharedNode       model.Reason = "SharedNode"
	componentRemoved model.Reason = "ComponentRemoved"
	volumeRemoved    model.Reason = "VolumeRemoved"
	dataStays        model.Reason = "DataStaysOnNode"
	noBackup         model.Reason = "NoBackup"
	staleBackup      model.Reason = "StaleBackup"
	majorityLost     model.Reason = "MajorityLost"
	everyReplicaLost model.Reason = "EveryReplicaLost"
)

// Forecast says how a Cluster or an OpsRequest would end if it were submitted now.
type Forecast struct {
	Object store.Key `json:"object"`
	// Ending is that of the worst finding.
	Ending Ending `json:"ending"`
	// Findings has the worst first. It is empty if it ends well.
	Findings []Finding `json:"findings,omitempty"`
	// Notes are sentences that are worth reading, and that change no ending.
	Notes []string `json:"notes,omitempty"`
	// Pods shows where the first few kinds of pod could go, each if it came first.
	Pods []Places `json:"pods,omitempty"`
	// Renames make the inherited selectors of a Cluster name itself, and Renamed is how it would end then.
	// For a Cluster that exists there are none unless that is proven, since they may restart its pods.
	Renames []model.Edit `json:"renames,omitempty"`
	Renamed Ending       `json:"endingIfRenamed,omitempty"`
	// Route is set for a restore that cannot fit as it is, and can with one replica and a scale-out.
	Route *Route `json:"route,omitempty"`
}

// Finding is one reason why something would not simply end well.
type Finding struct {
	Ending Ending       `json:"ending"`
	Reason model.Reason `json:"reason"`
	// Cause is one sentence.
	Cause  string `json:"cause"`
	Advice string `json:"advice,omitempty"`
	// ByChance is whether other choices of the scheduler may avoid it.
	ByChance bool `json:"byChance,omitempty"`
	// Example is then one series of choices that leads to it.
	Example []Choice `json:"example,omitempty"`
	// NewNodeHelps is whether the pod would fit a node that an autoscaler might add.
	NewNodeHelps bool `json:"newNodeHelps,omitempty"`
}

// Choice is a node that the scheduler may give a pod.
type Choice struct {
	Pod  string `json:"pod"`
	Node string `json:"node"`
}

// byChance marks a finding that other choices than these may avoid.
func (f Finding) byChance(bindings []*store.Pod) Finding {
	f.ByChance, f.Example = true, lists.Map(bindings, func(pod *store.Pod) Choice { return Choice{Pod: pod.Name, Node: pod.Node} })
	return f
}

// Places is each node's verdict on some pods that are alike.
type Places struct {
	// Names are those of the database pods. With Helper, the verdicts are on the pods that fill their volumes first.
	Names  []string          `json:"names"`
	Helper bool              `json:"helper,omitempty"`
	Nodes  []model.NodeGroup `json:"nodes"`
}

// ProvenRenames returns the Renames if every pod is then proven to get a node.
func (f Forecast) ProvenRenames() []model.Edit {
	if f.Renamed.proven() {
		return f.Renames
	}
	return nil
}

// Sentences returns one text for each finding.
func (f Forecast) Sentences() []string {
	return lists.Map(f.Findings, func(found Finding) string { return strings.TrimSpace(found.Cause + " " + found.Advice) })
}

func (f *Forecast) add(findings ...Finding) {
	for _, found := range findings {
		if !slices.ContainsFunc(f.Findings, found.repeats) {
			f.Findings = append(f.Findings, found)
		}
	}
	slices.SortStableFunc(f.Findings, func(a, b Finding) int { return b.Ending.rank() - a.Ending.rank() })
	f.Ending = worst(f.Findings)
}

func (f *Forecast) note(worthReading model.Phrase) {
	if note := worthReading.String(); !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
}

func worst(findings []Finding) Ending {
	ending := EndsWell
	for _, found := range findings {
		if found.Ending.rank() > ending.rank() {
			ending = found.Ending
		}
	}
	return ending
}

func finding(ending Ending, reason model.Reason, cause model.Phrase) Finding {
	return Finding{Ending: ending, Reason: reason, Cause: cause.String()}
}

// repeats reports whether a finding would tell the reader nothing new.
func (f Finding) repeats(other Finding) bool { return f.Cause == other.Cause }

// also adds a sentence, which may be nil, to the advice.
func (f Finding) also(advice model.Phrase) Finding {
	f.Advice = model.Phrases{model.Verbatim(f.Advice), advice}.String()
	return f
}
