package engine

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const maxTold = 32

// placedStates are those in which a pod that is on a node is where it should be.
var placedStates = []model.State{model.Scheduled, model.Running, model.DataReady, model.OnTarget, model.Done}

// mended names a blocked pod, and the component whose pod or helper it was.
type mended struct {
	Pod       string `json:"pod,omitempty"`
	Component string `json:"component,omitempty"`
}

// tellRecovery tells that the blocked pod, or one that has taken over its work, has been observed in place after a repair.
func (op *tracked) tellRecovery(look evaluation) []model.Decision {
	m := &op.memory
	if look.Plan.Repairs() && look.Pod != nil {
		m.Mended = mended{look.Pod.Name, look.Pod.Labels.Get(store.LabelComponent)}
	}
	if look.Plan.Blocked || m.WroteSince.IsZero() || op.Node == "" || !slices.Contains(placedStates, look.State) {
		return nil
	}
	pod := look.successorOf(m.Mended)
	if pod == nil || pod.Node == "" {
		return nil
	}
	notice := model.Notice{Class: model.Recovered, Reason: model.Repaired, Took: look.Now.Sub(m.WroteSince)}
	notice.Message = wording.PodInPlace{Pod: pod}.String()
	m.WroteSince, m.Mended = time.Time{}, mended{}
	return []model.Decision{op.decision(model.Decision{Notice: &notice})}
}

// successorOf returns the pod that shows a repair's effect, or nil. Only a restore has several pods for its state to rest
// on: while the repaired ones are being made again, it may rest on those of a component that was never blocked.
func (look evaluation) successorOf(blocked mended) *store.Pod {
	if look.ID.Kind != store.KindCluster || look.ID.Part != "" || blocked.Component == "" {
		return look.Pod
	}
	if same := store.Get[*store.Pod](look.Snap, look.ID.Namespace, blocked.Pod); same != nil && !same.Deleting {
		return same
	}
	succeeds := func(pod *store.Pod) bool {
		return pod.Labels.Get(store.LabelComponent) == blocked.Component && pod.Node != "" && !pod.Deleting
	}
	return lists.Find(slices.Concat([]*store.Pod{look.Pod}, store.OfCluster[*store.Pod](look.Snap, look.ID.Namespace, look.ID.Name)), succeeds)
}

func (op *tracked) tellFinding(look evaluation) []model.Decision {
	p := look.Plan
	notice := model.Notice{Class: model.Finding, Reason: p.Reason, Message: wording.EventMessage(look.diagnosis).String(), Stack: p.Stack}
	for _, node := range p.Concerns {
		notice.Nodes = append(notice.Nodes, store.RefOf(node))
	}
	if p.Refusal != "" {
		notice.Class, notice.Reason = model.Refusal, p.Refusal
	}
	return op.tell(op.memory.Finding, notice)
}

// lasted reports whether the diagnosis has stood for as long as it must.
func (look evaluation) lasted() bool {
	p, m := look.Plan, look.memory
	if finding := digest(string(p.Reason), string(p.Refusal), string(p.Verdict), look.diagnosis.Cause); finding != m.Finding {
		m.Finding, m.Since = finding, look.Now
	}
	usual := model.ShortPatience
	switch p.Verdict {
	case model.WillRepair:
		usual = 0
	case model.Undecided:
		usual = model.LongPatience
	}
	return look.Passed(m.Since.Add(cmp.Or(p.Patience, usual)))
}

// tell gives a notice unless the one of that key has been given.
func (op *tracked) tell(key string, notice model.Notice) []model.Decision {
	m := &op.memory
	if slices.Contains(m.Told, key) {
		return nil
	}
	m.Told = append(m.Told[max(0, len(m.Told)-maxTold+1):], key)
	return []model.Decision{op.decision(model.Decision{Notice: &notice})}
}

func digest(parts ...string) string {
	sum := fnv.New64a()
	sum.Write([]byte(strings.Join(parts, "\x00")))
	return strconv.FormatUint(sum.Sum64(), 36)
}
