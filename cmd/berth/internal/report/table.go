package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/berth/berth/fsm"
	"github.com/berth/berth/fsm/model"
)

// StatusTable writes one row an operation. Its header comes once, and its columns never narrow from one Write to the next.
type StatusTable struct {
	out interface {
		io.Writer
		Flush() error
	}
	namespaces, wide, headed bool
}

// NewTable returns a table for a scope.
func NewTable(out io.Writer, scope fsm.Query, wide bool) *StatusTable {
	return &StatusTable{out: printers.GetNewTabWriter(out), namespaces: scope.Namespace == "", wide: wide}
}

// Write adds rows.
func (t *StatusTable) Write(operations []Operation, now time.Time) error {
	for _, op := range operations {
		if !t.headed {
			t.headed = true
			t.row("NAMESPACE", []string{"KIND", "NAME", "STATE", "POD", "NODE", "AGE", "REASON", "HARM"},
				[]string{"TYPE", "ATTEMPTS", "VERDICT", "REFUSAL", "CAUSE"}, "WAITS FOR")
		}
		cells := []string{
			op.Subject.Kind, op.Subject.Name, op.State, cmp.Or(op.Pod, op.Instance), op.Node, age(op.Started, now), op.Reason, string(op.Harm),
		}
		t.row(op.Subject.Namespace, cells, []string{op.Machine, strconv.Itoa(op.Attempts), op.Verdict, op.Refusal, op.Cause}, op.waiting(now))
	}
	return t.out.Flush()
}

func age(since, now time.Time) string {
	if since.IsZero() {
		return ""
	}
	return duration.HumanDuration(max(now.Sub(since), 0))
}

func (t *StatusTable) row(namespace string, cells, wide []string, last ...string) {
	if t.namespaces {
		cells = append([]string{namespace}, cells...)
	}
	if t.wide {
		cells = append(cells, wide...)
	}
	fmt.Fprintln(t.out, strings.Join(mapped(append(cells, last...), func(cell string) string { return cmp.Or(Clean(cell), "<none>") }), "\t"))
}

// WriteRemarks writes what a table cannot say.
func (r *Report) WriteRemarks(out io.Writer) error {
	p := &page{style: StyleOf(out)}
	if len(r.Operations) == 0 {
		p.paragraph("", 0, plain, "No operations"+where(r.scope)+".")
	}
	if slices.ContainsFunc(r.Operations, func(op Operation) bool { return op.State == string(model.Refused) }) {
		p.paragraph("", 0, plain, "The state Refused means that berth has no safe repair. `berth explain` says what you can do.")
	}
	if hint := r.elsewhere(); hint != "" {
		p.paragraph("", 0, plain, hint)
	}
	p.missing(r.Missing)
	return p.writeTo(out)
}
