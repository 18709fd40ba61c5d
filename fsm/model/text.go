package model

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// MaxNamed is how many names a sentence lists.
const MaxNamed = 3

// List joins a few names into a phrase. It gives no count of the rest, so that a cause reads the same as nodes come and go.
func List(names []string) string {
	switch n := len(names); {
	case n == 0:
		return "none"
	case n == 1:
		return names[0]
	case n > MaxNamed:
		return strings.Join(names[:MaxNamed], ", ") + " and others"
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}

// ListPods names a few pods, with the namespace of those outside the given one.
func ListPods(namespace string, pods []*store.Pod) string {
	return List(lists.Map(lists.First(pods, MaxNamed+1), func(pod *store.Pod) string {
		if pod.Namespace == namespace {
			return pod.Name
		}
		return pod.Namespace + "/" + pod.Name
	}))
}

// Count gives a number with its noun, as in "1 node" and "2 nodes".
func Count(number int, noun string) string {
	if number == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", number, noun)
}

// Span writes a length of time as kubectl writes an age.
func Span(length time.Duration) string { return duration.HumanDuration(max(length, 0)) }

// Are lists names with the verb that agrees with them, as in "a and b are".
func Are(names []string) string {
	if len(names) == 1 {
		return names[0] + " is"
	}
	return List(names) + " are"
}

// AnyOf joins some names, of which there must be one, as in "Node, Pod or Job".
func AnyOf[Name ~string](names []Name) string {
	last, text := len(names)-1, string(names[0])
	for i := 1; i < last; i++ {
		text += ", " + string(names[i])
	}
	if last > 0 {
		text += " or " + string(names[last])
	}
	return text
}
