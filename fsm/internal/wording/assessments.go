package wording

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const DumpCutOff Fixed = "The dump was cut off, so this holds only if nothing in the lost part bears on it."

type KindsNotShown []store.Kind

func (f KindsNotShown) String() string {
	return "berth was not shown every " + model.AnyOf(f) + ", so this may be wrong."
}

type HasBeenDeleted struct{ Key store.Key }

func (f HasBeenDeleted) String() string { return f.Key.String() + " has been deleted." }

type StuckButNotFollowed struct{ Key store.Key }

func (f StuckButNotFollowed) String() string {
	return fmt.Sprintf("%s has found no node, but it is part of no KubeBlocks operation that berth follows. `kubectl describe pod` has the "+
		"scheduler's reason.", f.Key)
}

type NotYetTurnedDown struct{ Key store.Key }

func (f NotYetTurnedDown) String() string {
	return fmt.Sprintf("%s has no node yet, and the scheduler has not turned it down.", f.Key)
}

type PreferenceUnmet struct {
	Node  *store.Node
	Terms []corev1.NodeSelectorTerm
}

func (f PreferenceUnmet) String() string {
	return fmt.Sprintf("Node %s does not match its node affinity (%s), but that is only a preference, which the scheduler may pass over. To "+
		"insist, put the term under requiredDuringSchedulingIgnoredDuringExecution.", f.Node.Name,
		strings.Join(lists.Map(f.Terms, preferredTerm), "; "))
}

func preferredTerm(term corev1.NodeSelectorTerm) string {
	return strings.Join(lists.Map(slices.Concat(term.MatchExpressions, term.MatchFields), func(r corev1.NodeSelectorRequirement) string {
		return strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ",")))
	}), " and ")
}

// NoSuchObject lists the namespaces Elsewhere that have one of its name.
type NoSuchObject struct {
	Key                store.Key
	Elsewhere          []string
	Forbidden, InFiles bool
}

func (f NoSuchObject) String() string {
	text := fmt.Sprintf("%s no %s %q", either(f.Forbidden, "these credentials show", "there is"), f.Key.Kind, f.Key.Name)
	if f.Key.Namespace != "" && f.Key.Kind.Spec().Namespaced {
		text += fmt.Sprintf(" in the namespace %q", f.Key.Namespace)
	}
	text += when(f.InFiles, " in the files")
	if len(f.Elsewhere) > 0 {
		text += "; try -n " + strings.Trim(strconv.Quote(f.Elsewhere[0]), `"`)
	}
	return text
}
