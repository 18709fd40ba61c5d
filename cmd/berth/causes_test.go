package main

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/store"
)

// cause is one case in testdata/causes. In those files $THEN is when the trouble began, and $OLD is a day ago.
type cause struct {
	// Change holds a merge patch for each KIND/NAME of healthy.yaml, or of an object that it lacks. Null removes the object.
	Change map[string]json.RawMessage
	// Submit is the manifest that is checked, and Ending the forecast.
	Submit json.RawMessage
	Ending string
	// Reason is what explain gives: AtOnce, or else only when the trouble has lasted.
	Reason string
	AtOnce bool
	// Says must each be in the output or, after a "!", must not.
	Says []string
}

var causesAt = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func dated(text string, age time.Duration) []byte {
	ago := func(span time.Duration) string { return causesAt.Add(-span).Format(`"` + time.RFC3339 + `"`) }
	return []byte(strings.NewReplacer("$NOW", ago(0), "$THEN", ago(age), "$OLD", ago(24*time.Hour)).Replace(text))
}

func causesIn(t *testing.T, file string, age time.Duration) (cases map[string]cause) {
	require.NoError(t, yaml.Unmarshal(dated(textOf(t, "testdata/causes/"+file), age), &cases))
	return cases
}

// blanks hold what a new object of a kind has unless its case says otherwise.
var blanks = map[store.Kind]string{
	store.KindRequest: `{"spec": {"clusterName": "orders"}, "status": {"phase": "Running", "startTimestamp": $THEN}}`,
	store.KindEvent:   `{"type": "Warning", "firstTimestamp": $THEN, "lastTimestamp": $NOW}`,
}

func merged(t *testing.T, object *unstructured.Unstructured, patch []byte) *unstructured.Unstructured {
	text, err := object.MarshalJSON()
	require.NoError(t, err)
	text, err = jsonpatch.MergePatch(text, patch)
	require.NoError(t, err)
	result := new(unstructured.Unstructured)
	require.NoError(t, result.UnmarshalJSON(text))
	return result
}

func blank(t *testing.T, kind store.Kind, name string, age time.Duration) *unstructured.Unstructured {
	spec, version := kind.Spec(), "v1alpha1"
	if !spec.Custom || spec.Groups[0] == "apps.kubeblocks.io" {
		version = "v1"
	}
	metadata := map[string]any{"name": name, "uid": name, "creationTimestamp": causesAt.Add(-age).Format(time.RFC3339)}
	if spec.Namespaced {
		metadata["namespace"] = "shop"
	}
	object := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": strings.TrimPrefix(spec.Groups[0]+"/"+version, "/"), "kind": string(kind), "metadata": metadata,
	}}
	if blanks[kind] == "" {
		return object
	}
	return merged(t, object, dated(blanks[kind], age))
}

// dump writes the objects of a case, and returns the file.
func (c cause) dump(t *testing.T, age time.Duration) string {
	var healthy []*unstructured.Unstructured
	require.NoError(t, yaml.Unmarshal(dated(textOf(t, "testdata/causes/healthy.yaml"), age), &healthy))
	objects := map[string]*unstructured.Unstructured{"the clock": blank(t, store.KindNamespace, "shop", 0)}
	for _, object := range healthy {
		objects[object.GetKind()+"/"+object.GetName()] = object
	}
	for key, patch := range c.Change {
		if kind, name, _ := strings.Cut(key, "/"); objects[key] == nil {
			objects[key] = blank(t, store.Kind(kind), name, age)
		}
		if string(patch) == "null" {
			delete(objects, key)
		} else {
			objects[key] = merged(t, objects[key], patch)
		}
	}
	text, err := json.Marshal(map[string]any{"kind": "List", "items": slices.Collect(maps.Values(objects))})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "dump.json")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func (c cause) isSaidIn(t *testing.T, text string) {
	t.Log(text)
	assert.NotContains(t, text, "%!")
	for _, phrase := range c.Says {
		if absent, negated := strings.CutPrefix(phrase, "!"); negated {
			assert.NotContains(t, text, absent)
		} else {
			assert.Contains(t, text, phrase)
		}
	}
}

// namesEach explains each case of a file when it has lasted. Its control is the same state some seconds old, which
// healthy operations pass through. It returns the names of the cases.
func namesEach(t *testing.T, file string) []string {
	const long, brief = 40 * time.Minute, 5 * time.Second
	lasting, fresh := causesIn(t, file, long), causesIn(t, file, brief)
	for name, c := range lasting {
		t.Run(name, func(t *testing.T) {
			p := printedBy(t, nil, "explain", "-f", c.dump(t, long), "-o", "json")
			operations := p.report(t).Operations
			at := slices.IndexFunc(operations, func(op report.Operation) bool { return op.Blocked && op.Reason == c.Reason })
			require.GreaterOrEqual(t, at, 0, p.out)
			op := operations[at]
			c.isSaidIn(t, strings.Join(append([]string{op.Cause, op.Advice}, op.Commands...), "\n"))
			assert.NotEmpty(t, op.Commands, "the next command")
			if _, has := c.Change["OpsRequest/r"]; has {
				assert.Equal(t, "r", op.Subject.Name)
			}
			control := printedBy(t, nil, "explain", "-f", fresh[name].dump(t, brief))
			assert.Equal(t, c.AtOnce, control.code != 0, control.out+control.err)
		})
	}
	return slices.Collect(maps.Keys(lasting))
}

func hasCase(names []string, beginnings ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(beginnings, func(beginning string) bool { return strings.HasPrefix(name, beginning) })
	})
}

func TestTheHealthyDatabaseOfTheCausesDrawsNothing(t *testing.T) {
	p := printedBy(t, nil, "explain", "-f", cause{}.dump(t, time.Hour), "-o", "json")
	assert.Equal(t, 0, p.code, p.err)
	assert.Empty(t, p.report(t).Operations)
}

func TestTheFailureOfEachTypeOfRequestIsNamed(t *testing.T) {
	names := namesEach(t, "requests.yaml")
	for _, kind := range []string{"VerticalScaling", "HorizontalScaling", "VolumeExpansion", "Upgrade", "Reconfiguring", "Switchover",
		"Restart", "Stop", "Start", "Expose", "Backup", "Restore", "RebuildInstance", "Custom"} {
		assert.True(t, hasCase(names, kind+" fails", kind+" is refused") && hasCase(names, kind+" stalls"), kind)
	}
}

// KubeBlocks 1.0.2 also declares the actions readonly and readwrite, and never calls them.
func TestTheFailureOfEachLifecycleActionIsNamed(t *testing.T) {
	names := namesEach(t, "actions.yaml")
	for _, action := range []string{"postProvision", "preTerminate", "roleProbe", "availableProbe", "switchover", "memberJoin",
		"memberLeave", "dataDump", "dataLoad", "reconfigure", "accountProvision"} {
		assert.Contains(t, names, action)
	}
}

func TestACauseInAnotherObjectIsNamed(t *testing.T) { namesEach(t, "objects.yaml") }

func TestCheckRepeatsWhatKubeBlocksValidates(t *testing.T) {
	for name, c := range causesIn(t, "manifests.yaml", time.Hour) {
		t.Run(name, func(t *testing.T) {
			var submitted struct{ Kind store.Kind }
			require.NoError(t, json.Unmarshal(c.Submit, &submitted))
			object := merged(t, blank(t, submitted.Kind, "copy", 0), []byte(`{"metadata": {"uid": null}, "status": null}`))
			manifest, err := merged(t, object, c.Submit).MarshalJSON()
			require.NoError(t, err)
			p := printedBy(t, strings.NewReader(string(manifest)), "check", "-f", "-", "--dump", c.dump(t, time.Hour), "-o", "json")
			var forecast struct{ Ending string }
			require.NoError(t, json.Unmarshal([]byte(p.out), &forecast), p.err)
			assert.Equal(t, c.Ending, forecast.Ending)
			c.isSaidIn(t, p.out)
		})
	}
}
