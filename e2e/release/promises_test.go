package release_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/berth/berth/e2e/internal/lab"
)

const releases = "testdata/releases"

var record = flag.String("record", "", "record this checkout as the release of this name, in "+releases)

func TestMain(m *testing.M) { lab.Main(m) }

// promises are statements about berth that users may rely on, one a line. A later release adds to them, and
// withdraws one only with an upgrade step.
type promises = sets.Set[string]

func readPromises(t *testing.T, path string) promises {
	t.Helper()
	return sets.New(strings.Split(strings.TrimSpace(string(read(t, path))), "\n")...)
}

func broken(released, today promises) []string { return sets.List(released.Difference(today)) }

// requireKept compares one part of berth with every release's record of it.
func requireKept(t *testing.T, part string, today promises) {
	t.Helper()
	if *record != "" {
		savePromises(t, part, today)
	}
	for _, release := range find(t, releases+"/*") {
		path := filepath.Join(release, part+".txt")
		lines, changelog := broken(readPromises(t, path), today), string(read(t, "../../CHANGELOG.md"))
		for _, fault := range faultsOf(part, lines, readWithdrawals(t, release), changelog) {
			t.Errorf("a line of %s %s", path, fault)
		}
	}
}

// assertBreaks wants a changed berth to break a promise of the first release that contains some text.
func assertBreaks(t *testing.T, part string, changed promises, text string) {
	t.Helper()
	lines := broken(readPromises(t, filepath.Join(releases, "eb02ce6", part+".txt")), changed)
	assert.True(t, slices.ContainsFunc(lines, func(line string) bool { return strings.Contains(line, text) }),
		"no broken promise mentions %q: %q", text, lines)
}

func savePromises(t *testing.T, part string, today promises) {
	t.Helper()
	require.NotEmpty(t, today)
	save(t, part+".txt", []byte(strings.Join(sets.List(today), "\n")+"\n"))
}

// save adds a file to the release that is being recorded. It never replaces one, which would hide a break.
func save(t *testing.T, name string, content []byte) {
	t.Helper()
	path := filepath.Join(releases, *record, name)
	require.NoFileExists(t, path)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, content, 0o644))
}

// walkJSON visits every value under a decoded document, with a path such as "operations[].subject.name".
func walkJSON(path string, value any, visit func(path string, value any)) {
	if path != "" {
		visit(path, value)
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			walkJSON(strings.TrimPrefix(path+"."+name, "."), field, visit)
		}
	case []any:
		for _, item := range value {
			walkJSON(path+"[]", item, visit)
		}
	}
}
