package release_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/e2e/internal/lab"
)

const module = "github.com/berth/berth/"

// TestGoAPIHolds also covers the reason codes, which are the values of exported constants.
func TestGoAPIHolds(t *testing.T) {
	t.Parallel()
	packages := importablePackages(t)
	if *record != "" {
		savePromises(t, "api", describeAPI(packages, nil).stated)
	}
	for _, release := range find(t, releases+"/*") {
		path := filepath.Join(release, "api.txt")
		released := readPromises(t, path)
		reportBroken(t, path, broken(released, describeAPI(packages, released).all()))
	}
}

// importablePackages loads the compiler's own description of each package that another module can import.
func importablePackages(t *testing.T) (packages []*types.Package) {
	t.Helper()
	var paths []string
	for _, p := range goList(t, "./...") {
		hidden := slices.Contains(strings.Split(p.ImportPath, "/"), "internal") || strings.HasPrefix(p.ImportPath, module+"e2e")
		if !hidden && p.Name != "main" && len(p.GoFiles) > 0 {
			paths = append(paths, p.ImportPath)
		}
	}
	exports := map[string]string{}
	for _, p := range goList(t, append([]string{"-export", "-deps", lab.RaceFlag()}, paths...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		p, err := compiled.Import(path)
		require.NoError(t, err)
		packages = append(packages, p)
	}
	return packages
}

type listedPackage struct {
	ImportPath, Name, Export string
	GoFiles                  []string
}

func goList(t *testing.T, args ...string) (listed []listedPackage) {
	t.Helper()
	var stderr strings.Builder
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-json=ImportPath,Name,Export,GoFiles"}, args...)...)
	list.Dir, list.Stderr = "../..", &stderr
	out, err := list.Output()
	require.NoError(t, err, stderr.String())
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var p listedPackage
		require.NoError(t, decoder.Decode(&p))
		listed = append(listed, p)
	}
	return listed
}

const sampleDeclarations = `
type Reason string
type Verb string
const PinLost Reason = "PinLost"
type Key struct { Name string ` + "`json:\"name\"`" + `; base }
type base struct { UID string }
func (Key) String() string { return "" }
type Engine struct { Keys []Key }
func (*Engine) Step(keys ...Key) error { return nil }
type Source interface { Next() Key }
type Fact interface { Kind() string; sealed() }
type Pod struct{}
func (*Pod) Kind() string { return "" }
func (*Pod) sealed() {}
func Get[F Fact](key Key) (f F) { return f }
func Count[F *Pod | *Key](F) {}
var Default Key
`

const sampleAliases = `
import "` + module + `sample/internal/moved"
type (
	Reason = moved.Reason
	Verb = moved.Verb
	Key = moved.Key
	Engine = moved.Engine
	Source = moved.Source
	Fact = moved.Fact
	Pod = moved.Pod
)
const PinLost = moved.PinLost
func Get[T Fact](k moved.Key) T { return moved.Get[T](k) }
func Count[F *Pod | *Key](F) {}
var Default Key
`

func TestGoAPIMayMoveAndGrowButNotChange(t *testing.T) {
	released := describeAPI([]*types.Package{compile(t, "sample", sampleDeclarations, nil)}, nil).stated
	for name, change := range map[string]struct{ from, to, breaks string }{
		"only moved":                    {},
		"a new field":                   {"Keys []Key", "Keys []Key; More int", ""},
		"a receiver that is a value":    {"(*Engine) Step", "(Engine) Step", ""},
		"a renamed parameter":           {"keys ...Key", "all ...Key", ""},
		"a longer list of types":        {"*Pod | *Key", "*Pod | *Key | *Engine", ""},
		"a shorter list of types":       {"*Pod | *Key", "*Pod | *Engine", "sample.Count takes *sample.Key"},
		"a removed method":              {"(Key) String", "(Key) text", "sample.Key.String"},
		"a receiver that is a pointer":  {"(Key) String", "(*Key) String", "sample.Key.String"},
		"a removed field":               {"Keys []Key", "keys []Key", "sample.Engine.Keys"},
		"a removed promoted field":      {"UID string", "uid string", "sample.Key.UID"},
		"a field of another type":       {"Keys []Key", "Keys []*Key", "sample.Engine.Keys"},
		"another JSON name":             {`json:"name"`, `json:"id"`, "sample.Key.Name"},
		"a removed constant":            {"const PinLost = moved.PinLost", "", "sample.PinLost"},
		"another reason code":           {`"PinLost"`, `"LostPin"`, "sample.PinLost"},
		"another signature":             {"keys ...Key", "keys []Key", "sample.Engine.Step"},
		"lost comparability":            {"UID string", "UID string; seen []int", "sample.Key is comparable"},
		"a method that users must add":  {"Next() Key", "Next() Key; Close()", "sample.Source"},
		"a type that leaves its family": {"func (*Pod) sealed() {}", "", "sample.Pod implements"},
		"two types that become one":     {"Verb = moved.Verb", "Verb = moved.Reason", "sample.Verb"},
		"a copy in place of an alias":   {"Key = moved.Key", "Key moved.Key", "sample.Get"},
		"a removed variable":            {"var Default Key", "", "sample.Default"},
	} {
		t.Run(name, func(t *testing.T) {
			edit := strings.NewReplacer(change.from, change.to).Replace
			moved := compile(t, "sample/internal/moved", edit(sampleDeclarations), nil)
			today := compile(t, "sample", edit(sampleAliases), moved)

			lines := broken(released, describeAPI([]*types.Package{today}, released).all())

			if change.breaks == "" {
				assert.Empty(t, lines)
				return
			}
			assert.Contains(t, strings.Join(lines, "\n"), change.breaks)
		})
	}
}

type soleImport struct{ *types.Package }

func (s soleImport) Import(string) (*types.Package, error) { return s.Package, nil }

func compile(t *testing.T, path, declarations string, imported *types.Package) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", "package "+filepath.Base(path)+"\n"+declarations, 0)
	require.NoError(t, err)
	config := types.Config{Importer: soleImport{imported}}
	checked, err := config.Check(module+path, files, []*ast.File{file}, nil)
	require.NoError(t, err)
	return checked
}
