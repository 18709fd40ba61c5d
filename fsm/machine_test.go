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
)

// Update is shared with the external tests of this package.
var Update = flag.Bool("update", false, "rewrite the transcripts and docs/machines.md")

// diagram draws the table in Mermaid. The edges that leave every state are drawn once.
func (t table[S]) diagram() string {
	var b strings.Builder
	fmt.Fprintf(&b, "stateDiagram-v2\n    state \"any state\" as Any\n    [*] --> %s\n", t.first)
	for _, r := range t.rows {
		fmt.Fprintf(&b, "    %s --> %s: %s\n", strings.Replace(string(r.from), string(anyState), "Any", 1), r.to, r.event)
	}
	fmt.Fprintf(&b, "    Any --> %s: %s\n", t.first, factsChanged)
	return b.String()
}

func TestDiagramsAreCurrent(t *testing.T) {
	const path, heading = "../docs/machines.md", "\n## Diagrams\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	prose, _, found := strings.Cut(string(page), heading)
	require.True(t, found)

	want := prose + heading + "\n`make docs` draws these from the tables in `fsm/`.\n"
	for _, m := range []struct {
		name    Machine
		diagram string
	}{{helperTable.name, helperTable.diagram()}, {restoreTable.name, restoreTable.diagram()}, {rebuildTable.name, rebuildTable.diagram()}} {
		want += fmt.Sprintf("\n### %s\n\n```mermaid\n%s```\n", m.name, m.diagram)
	}
	if *Update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
		return
	}
	assert.Equal(t, want, string(page), "run make docs")
}

func TestTablesAreSound(t *testing.T) {
	t.Run("addon-install", func(t *testing.T) { checkTable(t, helperTable) })
	t.Run("restore", func(t *testing.T) { checkTable(t, restoreTable) })
	t.Run("rebuild", func(t *testing.T) { checkTable(t, rebuildTable) })
}

// checkTable walks the grid of states and events, since looplab lets a duplicate overwrite in silence.
func checkTable[S any](t *testing.T, tab table[S]) {
	m := newMachine(tab)
	for _, state := range tab.states() {
		var events []string
		for _, r := range tab.rows {
			m.fsm.SetState(string(state))
			if !r.leaves(state) {
				continue
			}
			assert.NotContains(t, events, r.event, "%s has the event twice", state)
			events = append(events, r.event)
			m.fire(r.event)
			assert.Equal(t, string(r.to), m.fsm.Current())
		}
		if state != tab.first {
			events = append(events, factsChanged)
		}
		m.fsm.SetState(string(state))
		assert.ElementsMatch(t, events, m.fsm.AvailableTransitions())
	}
	var walk func(way []State)
	walk = func(way []State) {
		for _, r := range tab.rows {
			if r.leaves(way[len(way)-1]) {
				require.NotContains(t, way, r.to, "a cycle would never settle")
				walk(append(slices.Clone(way), r.to))
			}
		}
	}
	walk([]State{tab.first})
	assert.Subset(t, tab.states(), tab.writesIn)
	assert.NotContains(t, tab.writesIn, Refused)
}

func TestEveryReasonIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/events.md")
	require.NoError(t, err)
	for _, path := range []string{"reasons.go", "placement/fit.go"} {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		parts := strings.Split(string(source), ` Reason = "`)[1:]
		require.NotEmpty(t, parts)
		for _, part := range parts {
			code, _, _ := strings.Cut(part, `"`)
			assert.Contains(t, string(page), "`"+code+"`")
		}
	}
}
