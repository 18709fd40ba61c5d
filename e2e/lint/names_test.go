package lint

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sameThing lists the names of types that stand for one thing in several packages.
var sameThing = []string{
	"Clearance", "Forecast", "NodeGroup", "NodeNote", "Operation", "Places", "Step", // package report has their printed forms
	"Converter", "Recorder", // a wrapper, and an interface
	"Group",   // the replicas of one component
	"Options", // those of the package that it is in
	"Reason",  // a reason code
}

func TestNoTwoThingsShareAName(t *testing.T) {
	const root = "../.."
	packages, types := map[string][]string{}, map[string][]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return err
		case entry.IsDir() && path != root && (name == "e2e" || name == "testdata" || strings.HasPrefix(name, ".")):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		packages[file.Name.Name] = slices.Compact(append(packages[file.Name.Name], filepath.Dir(path)))
		for node := range ast.Preorder(file) {
			if spec, isType := node.(*ast.TypeSpec); isType && spec.Name.IsExported() && !spec.Assign.IsValid() {
				types[spec.Name.Name] = append(types[spec.Name.Name], filepath.Dir(path))
			}
		}
		return nil
	}))
	delete(packages, "main")
	for name, folders := range packages {
		assert.Len(t, slices.Compact(slices.Sorted(slices.Values(folders))), 1, "the package name %s", name)
	}
	maps.DeleteFunc(types, func(_ string, folders []string) bool { return len(folders) == 1 })
	assert.ElementsMatch(t, sameThing, slices.Collect(maps.Keys(types)), "%v", types)
}
