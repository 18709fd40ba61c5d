package replay

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/berth/berth/fsm/model"
)

// Transcript plays a log and writes what today's machines decide, with times counted from the first step.
// It leaves out the wording of notices, so a transcript changes only when behaviour does.
func Transcript(out io.Writer, log io.Reader) error {
	var start time.Time
	_, err := Play(log, Options{OnStep: func(step *LoggedStep) error {
		if start.IsZero() {
			start = step.Input.Now
		}
		var text bytes.Buffer
		decisions := netTransitions(step.Decisions)
		for i, decision := range decisions {
			if i == 0 || decision.Operation != decisions[i-1].Operation {
				fmt.Fprintf(&text, "+%s %s\n", step.Input.Now.Sub(start).Round(time.Millisecond), decision.Operation)
			}
			fmt.Fprintf(&text, "  %s\n", outline(&decision))
		}
		_, err := text.WriteTo(out)
		return err
	}})
	return err
}

// netTransitions joins the arrows that an operation takes in one step, so that redrawing a diagram changes no transcript.
func netTransitions(decisions []model.Decision) []model.Decision {
	var net []model.Decision
	for _, d := range decisions {
		if last := len(net) - 1; last >= 0 && d.Transition != nil && net[last].Transition != nil && net[last].Operation == d.Operation {
			joined := *d.Transition
			joined.From = net[last].Transition.From
			net[last].Transition = &joined
			continue
		}
		net = append(net, d)
	}
	return net
}

// T is the part of *testing.T that Check uses.
type T interface {
	Helper()
	Errorf(format string, args ...any)
}

// Check fails a test unless the Transcript of the log at logPath is the text at goldenPath.
// With update, which a test usually takes from an -update flag, it writes that file instead.
func Check(t T, logPath, goldenPath string, update bool) {
	t.Helper()
	if err := check(logPath, goldenPath, update); err != nil {
		t.Errorf("%s: %v", logPath, err)
	}
}

func check(logPath, goldenPath string, update bool) error {
	log, err := os.Open(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	var got bytes.Buffer
	if err := Transcript(&got, log); err != nil {
		return err
	}
	if update {
		return os.WriteFile(goldenPath, got.Bytes(), 0o644)
	}
	golden, err := os.ReadFile(goldenPath)
	if err != nil {
		return err
	}
	// git may have checked the file out with other line endings.
	want := strings.ReplaceAll(string(golden), "\r\n", "\n")
	if want == got.String() {
		return nil
	}
	wantLines, gotLines := strings.SplitAfter(want, "\n"), strings.SplitAfter(got.String(), "\n")
	same := 0
	for wantLines[same] == gotLines[same] { // each ends with a piece that has no line ending, so they differ by then
		same++
	}
	from := func(lines []string) string { return strings.Join(lines[same:min(same+5, len(lines))], "") }
	return fmt.Errorf("from line %d, %s has\n%s\nbut the machines now decide\n%s", same+1, goldenPath, from(wantLines), from(gotLines))
}
