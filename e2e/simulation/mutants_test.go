package simulation

import (
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// mutant is the real source with a safeguard taken out.
type mutant struct {
	name string
	// file is below the root of the repository. Each key of inserts picks one of its lines, and the mutant puts the
	// statements of the value after that line.
	file    string
	inserts map[string]string
	// scenario has the seeds that must catch it. It is empty in a further entry of the same name.
	scenario string
	caughtBy rule
}

var mutants = slices.Concat([]mutant{
	{
		name: "release the pin on the node's name alone", scenario: "rebuild: pin cleared early", caughtBy: pinKept,
		file: "fsm/internal/rebuild/pin.go",
		inserts: map[string]string{"func releaseUnusedPin(v *view.View, o observation)": `
			if o.Old != nil && o.Workload != nil && o.Old.Node != "" && o.Workload.Pins[o.Old.Name] == o.Old.Node {
				release := repair.ReleasePin(o.Workload, o.Old.Name)
				return model.Warning(model.PinLeftBehind, model.Verbatim("The pin is spent.")).Repair(release, repair.Repin, model.Verbatim("unpin"))
			}`},
	},
	{
		name: "delete a Restore that has started", scenario: "restore: partly run", caughtBy: restoreUnstarted,
		file: "fsm/internal/kubeblocks/unstarted.go",
		inserts: map[string]string{
			"func (r *RestoredCluster) NeverStarted(": "if len(run.Pods) > 0 { return Doubt{} }",
			"func (run *Run) JobsNeverRan(":           "if len(run.Pods) > 0 { return Doubt{} }",
		},
	},
	{
		name: "skip the forecast", scenario: "restore: no room to follow", caughtBy: provenFirst,
		file: "fsm/internal/forecast/forecast.go", inserts: map[string]string{"func ask(": "return Prospect{}"},
	},
	{
		name: "recover with no other copy", scenario: "recovery: no other copy", caughtBy: copyKept,
		file:    "fsm/internal/kubeblocks/replicas.go",
		inserts: map[string]string{"func (r Replicas) Copy(": "return r.Pod"},
	},
	{
		name: "recover a replica twice", scenario: "recovery: the request fails", caughtBy: oneRequest,
		file:    "fsm/internal/recovery/handle.go",
		inserts: map[string]string{"func beginMove(": "o.LedgerOn, v.History.Attempts = nil, 0"},
	},
	{
		name: "recover without the wait", scenario: "recovery: gone for good", caughtBy: onlyWhenLost,
		file:    "fsm/internal/recovery/handle.go",
		inserts: map[string]string{"func beginMove(": "o.Notes.NodeGone = time.Time{}"},
	},
	{
		name: "pass on the API server's message", scenario: "addon", caughtBy: noSecret,
		file: "internal/protocol/describe.go", inserts: map[string]string{"func describeStatus(": "return status.Message"},
	},
	{
		name: "take any peer for a copy", scenario: "rebuild: no other copy", caughtBy: copyKept,
		file:    "fsm/internal/kubeblocks/replicas.go",
		inserts: map[string]string{"func (r Replicas) Survivor(": "if len(r.Peers) > 0 { return r.Peers[0] }"},
	},
	{
		name: "overlook a replica that is down", scenario: "rebuild: misplaced, with a peer down", caughtBy: copyKept,
		file: "fsm/internal/kubeblocks/replicas.go", inserts: map[string]string{"func (r Replicas) Unavailable(": "return nil"},
	},
	{
		name: "advise a remedy for one obstacle of several", scenario: "replica: its node is unfit", caughtBy: adviceWorks,
		file:    "fsm/internal/diagnose/remedy.go",
		inserts: map[string]string{"t := &trial{Remedy:": "works := t.mend(fit.Blockers[0]); return t.Remedy, works"},
	},
	{
		name: "rename at admission with no proof", scenario: "restore: volumes would crowd", caughtBy: provenFirst,
		file:    "fsm/internal/admission/create.go",
		inserts: map[string]string{"edits := forecast.ProvenRenames()": "edits = forecast.Renames"},
	},
	{
		name: "keep the charge of a rejected write", scenario: "addon", caughtBy: rejectionFree,
		file: "internal/protocol/ledger.go", inserts: map[string]string{"func (t *Task) refund(": "return"},
	},
}, moveMutants, drainMutants)

// mutantVariable switches on one of the mutants, which are all built into one program.
const mutantVariable = "BERTH_SIMULATION_MUTANT"

// mutate returns the text of a file with the mutant in it, switched off unless the variable names it.
func (m mutant) mutate(text string) (string, error) {
	for anchor, statements := range m.inserts {
		if count := strings.Count(text, anchor); count != 1 {
			return "", fmt.Errorf("%s holds %q %d times, not once; move the mutant %q to where that code went", m.file, anchor, count, m.name)
		}
		before, after, _ := strings.Cut(text, anchor)
		restOfLine, after, _ := strings.Cut(after, "\n")
		text = fmt.Sprintf("%s%s%s\nif activeMutant == %q {\n%s\n}\n%s", before, anchor, restOfLine, m.name, statements, after)
	}
	return text, nil
}

// mutatedFiles returns the new text of each file that the mutants change or add.
func mutatedFiles(root string, mutants []mutant) (map[string]string, error) {
	files := map[string]string{}
	for _, m := range mutants {
		path := filepath.Join(root, m.file)
		if files[path] == "" {
			content, err := os.ReadFile(path)
			if err != nil {
				return nil, fmt.Errorf("move the mutant %q to where its code went: %w", m.name, err)
			}
			files[path] = string(content)
		}
		source, err := parser.ParseFile(token.NewFileSet(), path, files[path], parser.PackageClauseOnly)
		if err != nil {
			return nil, err
		}
		if files[path], err = m.mutate(files[path]); err != nil {
			return nil, err
		}
		const switchFile = "package %s\nimport \"os\"\nvar activeMutant = os.Getenv(%q)\n"
		files[filepath.Join(filepath.Dir(path), "mutant.go")] = fmt.Sprintf(switchFile, source.Name.Name, mutantVariable)
	}
	return files, nil
}

// buildMutants builds this package's tests against the mutants, through an overlay that leaves the source alone.
func buildMutants(t *testing.T) (program string) {
	root, err := filepath.Abs(filepath.Join("..", ".."))
	require.NoError(t, err)
	files, err := mutatedFiles(root, mutants)
	require.NoError(t, err)
	dir, replacements := t.TempDir(), map[string]string{}
	for original, text := range files {
		replacements[original] = filepath.Join(dir, strconv.Itoa(len(replacements))+".go")
		require.NoError(t, os.WriteFile(replacements[original], []byte(text), 0o600))
	}
	overlay, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "mutants.test")
	require.NoError(t, os.WriteFile(overlay, []byte(asJSON(map[string]map[string]string{"Replace": replacements})), 0o600))
	output, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-overlay", overlay, "-vet=off", "-o", program, ".").CombinedOutput()
	require.NoError(t, err, "the mutants do not compile:\n%s", output)
	return program
}

func TestMutantsAreCaught(t *testing.T) {
	program := buildMutants(t)
	for _, m := range where(mutants, func(m mutant) bool { return m.scenario != "" }) {
		t.Run(m.name, func(t *testing.T) {
			dir := t.TempDir()
			// TestSeeds runs these same seeds with no mutant.
			run := exec.CommandContext(t.Context(), program, "-test.run", "^TestSeeds$")
			run.Env = append(os.Environ(), mutantVariable+"="+m.name, scenarioVariable+"="+m.scenario,
				untilVariable+"="+string(m.caughtBy), seedsVariable+"=", seedVariable+"=", "TMPDIR="+dir)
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

func TestAMutantWhoseCodeHasMovedIsAnError(t *testing.T) {
	_, err := mutatedFiles(".", []mutant{{name: "lost", file: "absent.go"}})
	require.ErrorContains(t, err, `move the mutant "lost"`)
	_, err = mutatedFiles(".", []mutant{{name: "lost", file: "doc.go", inserts: map[string]string{"func absent()": "return"}}})
	require.ErrorContains(t, err, "0 times, not once")
}
