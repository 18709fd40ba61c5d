package simulation

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutant is the real engine with a safeguard taken out, by substitutions in one of its files.
type mutant struct {
	name          string
	file          string
	substitutions []substitution
	caughtBy      rule
}

type substitution struct{ anchor, with string }

// prologue puts statements at the top of the function that begins with a line.
func prologue(line, statements string) substitution {
	return substitution{line, line + statements + "\n"}
}

var mutants = []mutant{
	{
		name: "release the pin on node name alone", file: "rebuild_plan.go", caughtBy: pinKept,
		substitutions: []substitution{prologue("func (r *rebuild) decide() plan {", `
			if r.old != nil && r.workload != nil && r.old.Node != "" && r.workload.Pins[r.old.Name] == r.old.Node {
				release := pinAction(ReleasePin, r.workload, r.old.Name, "")
				return repair(&Diagnosis{Reason: PinLeftBehind}, release, []Repair{Repin}, "release the pin")
			}`)},
	},
	{
		name: "delete a Restore that has started", file: "unstarted.go", caughtBy: restoreUnstarted,
		substitutions: []substitution{
			prologue("func (r *restore) neverStarted(run *restoreRun) error {", "if len(run.pods) > 0 { return nil }"),
			prologue("func (run *restoreRun) jobsNeverRan() error {", "if len(run.pods) > 0 { return nil }"),
		},
	},
	{
		name: "skip the proof for the database pods", file: "rehearse.go", caughtBy: provenFirst,
		substitutions: []substitution{{"play.start(replicas)", ""}},
	},
}

// TestMutantsAreCaught builds this package against each mutant, through an overlay that leaves the source alone.
func TestMutantsAreCaught(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			original, err := filepath.Abs(filepath.Join("..", "..", "fsm", m.file))
			require.NoError(t, err)
			content, err := os.ReadFile(original)
			require.NoError(t, err)
			text := string(content)
			for _, s := range m.substitutions {
				require.Equal(t, 1, strings.Count(text, s.anchor), "fsm/%s must hold %q once; move the mutation to where that code went",
					m.file, s.anchor)
				text = strings.Replace(text, s.anchor, s.with, 1)
			}
			dir := t.TempDir()
			mutated, overlay := filepath.Join(dir, m.file), filepath.Join(dir, "overlay.json")
			require.NoError(t, os.WriteFile(mutated, []byte(text), 0o600))
			require.NoError(t, os.WriteFile(overlay, []byte(asJSON(map[string]map[string]string{"Replace": {original: mutated}})), 0o600))

			run := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-count=1", "-run", "^TestSeeds$", ".")
			run.Env = append(os.Environ(), seedsVariable+"=680", seedVariable+"=", "TMPDIR="+dir)
			output, err := run.CombinedOutput()
			require.Error(t, err, "the mutant survived")
			require.Contains(t, string(output), " breaks "+string(m.caughtBy))
			logs, err := filepath.Glob(filepath.Join(dir, "berth-seed-*.jsonl"))
			require.NoError(t, err)
			require.NotEmpty(t, logs, "no failing seed was saved")
			require.Contains(t, string(output), logs[0])
			for line := range strings.Lines(string(output)) {
				if _, caught, found := strings.Cut(line, "_test.go:"); found && strings.Contains(caught, " breaks ") {
					t.Log(strings.TrimSpace(caught))
				}
			}
		})
	}
}
