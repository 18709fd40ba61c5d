package fsm

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm/internal/machine"
	"github.com/berth/berth/fsm/model"
)

// Update and BuildMachines are shared with the external tests of this package.
var (
	Update        = flag.Bool("update", false, "rewrite the transcripts and machines.md")
	BuildMachines = machines
)

func TestDiagramsAreCurrent(t *testing.T) {
	const path, heading = "machines.md", "\n## Diagrams\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	prose, _, found := strings.Cut(string(page), heading)
	require.True(t, found)

	want := prose + heading + "\n`make docs` draws these from the tables in `fsm/internal/`.\n"
	for _, m := range machines() {
		want += fmt.Sprintf("\n### %s\n\n```mermaid\n%s```\n", m.Name(), machine.Diagram(m.Arrows()))
	}
	if *Update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	assert.Equal(t, want, string(page), "run make docs")
}

func TestEveryStateHasOneArrowForAnEventAndAWayBack(t *testing.T) {
	for _, m := range machines() {
		t.Run(string(m.Name()), func(t *testing.T) {
			arrows := m.Arrows()
			initial := arrows[0].To
			for i, a := range arrows {
				// looplab lets a duplicate overwrite in silence.
				twin := func(b machine.Arrow) bool { return b.From == a.From && b.Event == a.Event }
				assert.False(t, slices.ContainsFunc(arrows[:i], twin), "%s has the event %q twice", a.From, a.Event)

				back := func(b machine.Arrow) bool { return b.From == a.To && b.To == initial }
				if a.To != initial && a.To != model.Closed && a.To != model.Done {
					assert.True(t, slices.ContainsFunc(arrows, back), "no arrow leads from %s back to %s", a.To, initial)
				}
			}
		})
	}
}

func TestEveryReasonIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/events.md")
	require.NoError(t, err)
	for _, path := range []string{"model/reasons.go", "model/order.go", "model/drain.go", "placement/fit.go"} {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		parts := strings.Split(string(source), ` Reason = "`)[1:]
		require.NotEmpty(t, parts)
		for _, part := range parts {
			code, _, _ := strings.Cut(part, `"`)
			documented := strings.Contains(string(page), "`"+code+"`")
			assert.True(t, documented, "docs/events.md lacks %s", code)
		}
	}
}
