package release_test

import (
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/e2e/internal/controlplane"
)

const chart = "../../deploy/helm/berth"

func TestChartValuesHold(t *testing.T) {
	t.Parallel()
	today := describeChart(t, chart)
	requireKept(t, "chart", today)
	for _, values := range find(t, "testdata/values/*.yaml") {
		require.Contains(t, strings.Join(today.UnsortedList(), "\n"), filepath.Base(values)+" gives ")
	}

	for _, change := range []struct{ file, from, to, breaks string }{
		{"values.yaml", "maxAttempts: 5", "maxAttempts: 3", "maxAttempts is by default 5"},
		{"values.schema.json", `"tolerate", `, "", "--disable="},
		{"templates/_pod.tpl", "--stale-after=", "--stale=", "--stale-after="},
	} {
		changed := t.TempDir()
		require.NoError(t, os.CopyFS(changed, os.DirFS(chart)))
		path := filepath.Join(changed, change.file)
		text := strings.ReplaceAll(string(read(t, path)), change.from, change.to)
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		assertBreaks(t, "chart", describeChart(t, changed), change.breaks)
	}
}

// describeChart gives each value's default, and what the files of testdata/values change in the rendered objects.
func describeChart(t *testing.T, folder string) promises {
	t.Helper()
	described := promises{}
	var defaults any
	require.NoError(t, yaml.Unmarshal(read(t, filepath.Join(folder, "values.yaml")), &defaults))
	for path, value := range leaves(defaults) {
		described.Insert(path + " is by default " + value)
	}
	plain := render(t, folder)
	for _, values := range find(t, "testdata/values/*.yaml") {
		for line := range render(t, folder, "--values", values).Difference(plain) {
			described.Insert(filepath.Base(values) + " gives " + line)
		}
	}
	return described
}

// render lists the objects of a chart and their fields, or nothing if the chart refuses the values. It leaves out
// what follows berth's code and not a value: rights, alerts, the dashboard, and the certificate that each render makes anew.
func render(t *testing.T, folder string, args ...string) promises {
	t.Helper()
	helm := exec.CommandContext(t.Context(), "helm", append([]string{"template", "berth", folder, "--namespace=ops"}, args...)...)
	manifest, err := helm.CombinedOutput()
	require.NotNil(t, helm.ProcessState, "%v", err)
	fields := promises{}
	if err != nil {
		t.Logf("helm %s: %s", strings.Join(args, " "), manifest)
		return fields
	}
	objects, err := controlplane.Decode(manifest)
	require.NoError(t, err)
	for _, object := range objects {
		name := object.GetKind() + "/" + object.GetName()
		fields.Insert(name)
		for path, value := range leaves(object.Object) {
			if !followsTheCode.MatchString(path) {
				fields.Insert(fmt.Sprint(name, " ", path, " ", value))
			}
		}
	}
	return fields
}

var followsTheCode = regexp.MustCompile(`^(rules|data|spec.groups)\b|caBundle$|helm.sh/chart|app.kubernetes.io/version`)

// leaves yields the scalars and the empty collections of a document, as JSON, by their paths.
func leaves(document any) iter.Seq2[string, string] {
	return func(yield func(path, value string) bool) {
		more := true
		walkJSON("", document, func(path string, value any) {
			fields, _ := value.(map[string]any)
			items, _ := value.([]any)
			if more && len(fields)+len(items) == 0 {
				text, _ := json.Marshal(value) // it was decoded from JSON
				more = yield(path, string(text))
			}
		})
	}
}
