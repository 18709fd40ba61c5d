package convert

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/message"
)

// maxSteps bounds what is kept of a request's progress, which has an entry for each pod.
const maxSteps = 8

// requestComponent is an entry of a request's status.components.
type requestComponent struct {
	Details  []progress `json:"progressDetails"`
	Message  string     `json:"message"`
	PreCheck *struct {
		Pass bool `json:"pass"`
	} `json:"preCheck"`
}

type actionTask struct {
	ObjectKey string `json:"objectKey"`
	Namespace string `json:"namespace"`
	Status    string `json:"status"`
}

// steps returns the entries that have not succeeded, the failed ones first.
func (o *requestObject) steps() []store.ProgressDetail {
	var failed, others []store.ProgressDetail
	for _, part := range slices.Sorted(maps.Keys(o.Status.Components)) {
		component := o.Status.Components[part]
		if component.PreCheck != nil && !component.PreCheck.Pass {
			failed = append(failed, store.ProgressDetail{
				Part: part, Action: store.PreCheck, Status: "Failed", Message: message.Keep(component.Message),
			})
		}
		for _, detail := range component.Details {
			switch {
			case detail.Status == "Failed" && len(failed) < maxSteps:
				failed = append(failed, detail.step(part, o.Metadata.Namespace))
			case detail.Status != "Failed" && detail.Status != "Succeed" && len(others) < maxSteps:
				others = append(others, detail.step(part, o.Metadata.Namespace))
			}
		}
	}
	all := slices.Concat(failed, others)
	return all[:min(len(all), maxSteps)]
}

func (p progress) step(part, namespace string) store.ProgressDetail {
	step := store.ProgressDetail{Part: part, Object: progressKey(p.ObjectKey, namespace), Action: p.Action, Status: p.Status}
	if knownProgress(p.Message) == "" {
		step.Message = message.Keep(p.Message)
	}
	if strings.HasPrefix(p.ObjectKey, "Switchover/") {
		step.Role = p.Group
	}
	for _, task := range p.Tasks {
		if task.Status != "Succeed" && (step.Object.Name == "" || task.Status == "Failed") {
			step.Object = progressKey(task.ObjectKey, cmp.Or(task.Namespace, namespace))
		}
	}
	return step
}

// progressKey returns the zero Key for an entry that is about no object.
func progressKey(objectKey, namespace string) store.Key {
	word, name, _ := strings.Cut(objectKey, "/")
	if kind, known := progressKinds[word]; known {
		return store.Key{Kind: kind, Namespace: namespace, Name: name}
	}
	return store.Key{}
}

func reduceProgress(text string) string { return cmp.Or(knownProgress(text), message.Keep(text)) }

// requestTimeLayout is the form in which kbcli prints a time. A request takes it beside RFC 3339; an annotation does not.
const requestTimeLayout = "Jan 02,2006 15:04:05 UTC-0700"

func pointInTime(text string, otherLayouts ...string) store.Seconds {
	if text == "" {
		return 0
	}
	for _, layout := range append(otherLayouts, time.RFC3339) {
		if at, err := time.Parse(layout, text); err == nil && at.Unix() > 0 {
			return store.Seconds(at.Unix())
		}
	}
	return store.UnreadableTime
}
