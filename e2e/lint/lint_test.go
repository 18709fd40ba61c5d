package lint

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/berth/berth"

// layers is the order of imports in fsm, lowest first.
var layers = []string{
	"fsm/internal/lists", "fsm/model", "fsm/placement", "fsm/internal/wording", "fsm/internal/view", "fsm/internal/kubectl",
	"fsm/internal/machine", "fsm/internal/kubeblocks", "fsm/internal/copies", "fsm/internal/relocate", "fsm/internal/outage",
	"fsm/internal/diagnose", "fsm/internal/forecast", "fsm/internal/repair", "fsm/internal/progress", "fsm/internal/assess",
}

// project is a small module in the shape of berth, and the linter that each of its files should draw.
type project struct {
	files map[string]string
	want  map[string]string
}

func (p project) add(folder, source, linter string) {
	file := fmt.Sprintf("%s/file%d.go", folder, len(p.files))
	p.files[file] = "package " + path.Base(folder) + "\n\n" + source + "\n"
	if linter != "" {
		p.want[file] = linter
	}
}

// imports puts the import in a subfolder, which shows that the rule reaches there and cannot form a cycle.
func (p project) imports(from, to, linter string) {
	p.files[to+"/doc.go"] = "package " + path.Base(to) + "\n"
	p.add(from+"/sub", fmt.Sprintf("import _ %q", module+"/"+to), linter)
}

func TestRulesReachSubfolders(t *testing.T) {
	const newMachine, engine = "fsm/internal/newmachine", "fsm/internal/engine"
	p := project{files: map[string]string{}, want: map[string]string{}}
	for i, lower := range layers {
		for _, upper := range layers[i+1:] {
			p.imports(upper, lower, "")
			p.imports(lower, upper, "depguard")
		}
		p.imports(newMachine, lower, "")
		p.imports(lower, newMachine, "depguard")
		p.imports(lower, engine, "depguard")
		p.imports(lower, "fsm", "depguard")
	}
	for from, forbidden := range map[string][]string{
		newMachine:                  {"fsm/internal/restore", engine, "fsm", "watchers"},
		engine:                      {newMachine, "fsm"},
		"fsm/internal/admission":    {"fsm"},
		"store":                     {"fsm"},
		"internal/loop":             {"actions", "watchers", "fsm/replay"},
		"watchers/internal/live":    {"fsm", "watchers", "watchers/internal/dump"},
		"watchers/internal/convert": {"watchers/internal/live", "watchers/internal/dump"},
		"watchers/internal/message": {"watchers/internal/convert"},
		"actions":                   {"watchers"},
	} {
		for _, to := range forbidden {
			p.imports(from, to, "depguard")
		}
	}
	p.imports("internal/loop", "fsm", "")
	p.imports("watchers/internal/live", "watchers/internal/convert", "")

	const readsFiles, readsClock = `import _ "os"`, "import \"time\"\n\nvar _ = time.Now()"
	for _, pure := range []string{"store/sub", "fsm/placement/sub", newMachine + "/sub"} {
		p.add(pure, readsFiles, "depguard")
		p.add(pure, readsClock, "forbidigo")
	}
	p.add("fsm/replay/sub", readsFiles, "")
	p.add("fsm/replay/sub", readsClock, "")
	p.add(newMachine+"/sub", "var (\n\t_ = \""+strings.Repeat("x", 133)+"\"\n)", "")
	p.add(newMachine+"/sub", "var (\n\t_ = \""+strings.Repeat("x", 134)+"\"\n)", "lll")

	assert.Equal(t, p.want, lint(t, p.files))
}

// lint runs the project's configuration on some files, and returns the linter that each has drawn.
func lint(t *testing.T, sources map[string]string) map[string]string {
	config, err := os.ReadFile("../../.golangci.yml")
	require.NoError(t, err)
	files := map[string]string{"go.mod": "module " + module + "\n\ngo 1.24\n", ".golangci.yml": string(config)}
	maps.Copy(files, sources)
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Join(root, path.Dir(name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
	}
	cmd := exec.Command("golangci-lint", "run", "--enable-only=depguard,forbidigo,lll", "--allow-parallel-runners",
		"--issues-exit-code=0", "--show-stats=false", "--output.json.path=stdout")
	cmd.Dir, cmd.Stderr = root, t.Output()
	// Its cache would answer with the paths of an earlier run.
	cmd.Env = append(os.Environ(), "GOLANGCI_LINT_CACHE="+t.TempDir())
	output, err := cmd.Output()
	require.NoError(t, err)
	var report struct {
		Issues []struct {
			FromLinter string
			Pos        struct{ Filename string }
		}
	}
	require.NoError(t, json.Unmarshal(output, &report))
	drawn := map[string]string{}
	for _, issue := range report.Issues {
		drawn[issue.Pos.Filename] = issue.FromLinter
	}
	return drawn
}
