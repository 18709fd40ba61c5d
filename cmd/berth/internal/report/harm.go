package report

import (
	"slices"
	"strings"

	"github.com/berth/berth/fsm/model"
)

var harms = map[model.Harm]struct {
	text   string
	colour colour
}{
	model.DataAtRisk:     {"Data at risk", red},
	model.DatabaseDown:   {"Database down", red},
	model.Degraded:       {"Degraded", yellow},
	model.OperationStuck: {"Operation stuck", plain},
}

// worstFirst orders operations by their harm, and leaves those that are getting on for last.
func worstFirst(operations []Operation) {
	slices.SortStableFunc(operations, func(a, b Operation) int { return model.WorstFirst(a.Harm, b.Harm) })
}

// urgent names, once more at the end of a long explanation, what has scrolled away at its top.
func (r *Report) urgent() []string {
	var sentences []string
	for _, harm := range model.Harms() {
		var subjects []string
		for _, op := range r.Operations {
			if op.Harm == harm && harm.Urgent() {
				subjects = append(subjects, op.Subject.String())
			}
		}
		if slices.Sort(subjects); len(subjects) > 0 {
			sentences = append(sentences, harms[harm].text+": "+model.List(slices.Compact(subjects))+".")
		}
	}
	return sentences
}

func (r *Report) elsewhere() string {
	if r.BlockedElsewhere == 0 {
		return ""
	}
	worst := ""
	if r.HarmElsewhere.Urgent() {
		worst = " (at worst: " + strings.ToLower(harms[r.HarmElsewhere].text) + ")"
	}
	return operationsAre(r.BlockedElsewhere) + " blocked in other namespaces" + worst + "; -A shows all."
}
