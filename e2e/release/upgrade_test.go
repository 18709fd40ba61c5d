package release_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// withdrawal is some lines of a release's record that no longer hold, with words of the upgrade step that says so.
type withdrawal struct {
	Step  string
	Part  string
	Lines []string
}

func readWithdrawals(t *testing.T, release string) []withdrawal {
	t.Helper()
	var byRelease map[string][]withdrawal
	require.NoError(t, yaml.UnmarshalStrict(read(t, "testdata/withdrawn.yaml"), &byRelease))
	return byRelease[filepath.Base(release)]
}

// upgradeSteps returns the text under each heading "Upgrade steps" of a changelog, on one line.
func upgradeSteps(changelog string) string {
	var steps []string
	for section := range strings.SplitSeq(changelog, "\n#") {
		if text, found := strings.CutPrefix(section, "## Upgrade steps\n"); found {
			steps = append(steps, strings.Fields(text)...)
		}
	}
	return strings.Join(steps, " ")
}

// faultsOf lists each broken promise that has no upgrade step, and each withdrawn one that is not broken.
func faultsOf(part string, lines []string, withdrawals []withdrawal, changelog string) (faults []string) {
	excused := promises{}
	for _, w := range withdrawals {
		if w.Part != part {
			continue
		}
		excused.Insert(w.Lines...)
		for _, line := range w.Lines {
			switch {
			case !slices.Contains(lines, line):
				faults = append(faults, "is withdrawn, and yet is not broken: "+line)
			case w.Step == "" || !strings.Contains(upgradeSteps(changelog), w.Step):
				faults = append(faults, fmt.Sprintf("is withdrawn, but no upgrade step in CHANGELOG.md says %q: %s", w.Step, line))
			}
		}
	}
	for _, line := range lines {
		if !excused.Has(line) {
			faults = append(faults, "no longer holds: "+line)
		}
	}
	return faults
}

func TestAPromiseIsBrokenOnlyWithItsUpgradeStep(t *testing.T) {
	const changelog = "# Changelog\n\n### What changes\n\n- No more colour.\n\n### Upgrade steps\n\n- Stop reading\n  the request.\n"
	lines := []string{"move steps[].request string"}
	withdrawn := func(step string) []withdrawal { return []withdrawal{{Step: step, Part: "json", Lines: lines}} }

	assert.Empty(t, faultsOf("json", lines, withdrawn("Stop reading the request"), changelog))

	assert.Len(t, faultsOf("json", lines, nil, changelog), 1)
	assert.Len(t, faultsOf("json", lines, withdrawn(""), changelog), 1)
	assert.Len(t, faultsOf("json", lines, withdrawn("No more colour"), changelog), 1)
	assert.Len(t, faultsOf("metrics", lines, withdrawn("Stop reading the request"), changelog), 1)
	assert.Len(t, faultsOf("json", nil, withdrawn("Stop reading the request"), changelog), 1)
}
