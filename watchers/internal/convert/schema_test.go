//go:build engines

package convert

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/berth/berth/store"
)

type openAPISchema struct {
	Type       string                    `json:"type"`
	Properties map[string]*openAPISchema `json:"properties"`
	Items      *openAPISchema            `json:"items"`
	Values     *openAPISchema            `json:"additionalProperties"`
}

// releasedSchemas returns the schema of each kept kind in each served version of each release of KubeBlocks.
func releasedSchemas(t *testing.T) map[store.Kind]map[string]*openAPISchema {
	releases, _ := filepath.Glob(filepath.Join(os.Getenv("KUBEBLOCKS_RELEASES"), "v*"))
	require.NotEmpty(t, releases, "KUBEBLOCKS_RELEASES must name a folder that has the CRDs of each release in one such as v1.0.2")
	schemas := map[store.Kind]map[string]*openAPISchema{}
	for _, kept := range store.Kinds() {
		for _, release := range releases {
			for _, group := range kept.Groups {
				text, err := os.ReadFile(filepath.Join(release, group+"_"+kept.Resource+".yaml"))
				if os.IsNotExist(err) {
					continue
				}
				require.NoError(t, err)
				var crd struct {
					Spec struct {
						Versions []struct {
							Name   string
							Schema struct{ OpenAPIV3Schema *openAPISchema }
						}
					}
				}
				require.NoError(t, yaml.Unmarshal(text, &crd))
				for _, version := range crd.Spec.Versions {
					if schemas[kept.Kind] == nil {
						schemas[kept.Kind] = map[string]*openAPISchema{}
					}
					schemas[kept.Kind][filepath.Base(release)+" "+version.Name] = version.Schema.OpenAPIV3Schema
				}
			}
		}
	}
	return schemas
}

// compare walks a shape beside a schema. It notes for each field of each Go type whether a schema has it, and reports a field that
// the schema gives a type which the shape cannot decode.
func compare(shape reflect.Type, schema *openAPISchema, path string, seen map[string]bool, clash func(path string)) {
	if shape.Kind() == reflect.Pointer {
		shape = shape.Elem()
	}
	lenient := reflect.PointerTo(shape).Implements(reflect.TypeFor[json.Unmarshaler]())
	if schema == nil || (lenient && schema.Type != "object") {
		return
	}
	want := map[reflect.Kind]string{
		reflect.Struct: "object", reflect.Map: "object", reflect.Slice: "array",
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int32: "integer", reflect.Int64: "integer",
	}[shape.Kind()]
	switch {
	case schema.Type != want:
		clash(path)
	case shape.Kind() == reflect.Slice:
		compare(shape.Elem(), schema.Items, path+"[]", seen, clash)
	case shape.Kind() == reflect.Map:
		compare(shape.Elem(), schema.Values, path+"{}", seen, clash)
	case shape.Kind() == reflect.Struct && !strings.HasPrefix(shape.PkgPath(), "k8s.io/"):
		for field := range shape.Fields() {
			if field.Anonymous {
				compare(field.Type, schema, path, seen, clash)
				continue
			}
			name := strings.Split(field.Tag.Get("json"), ",")[0]
			id := cmp.Or(shape.Name(), path) + "." + name
			seen[id] = seen[id] || schema.Properties[name] != nil
			compare(field.Type, schema.Properties[name], path+"."+name, seen, clash)
		}
	}
}

func TestWhatIsReadMatchesTheReleasedSchemas(t *testing.T) {
	seen := map[string]bool{}
	for kind, schemas := range releasedSchemas(t) {
		for release, schema := range schemas {
			compare(conversions[kind].shape, schema, string(kind), seen, func(path string) {
				t.Errorf("%s has another type in %s", path, release)
			})
		}
		if kind == store.KindCluster {
			checkPointers(t, schemas)
		}
	}
	maps.DeleteFunc(seen, func(_ string, found bool) bool { return found })
	// updateStrategy also takes the shape of a StatefulSet's.
	assert.Equal(t, []string{"InstanceSet.spec.instanceUpdateStrategy.rollingUpdate.partition"}, slices.Sorted(maps.Keys(seen)))
}

// checkPointers checks that the places which layout walks are exactly those where some release has a policy.
func checkPointers(t *testing.T, schemas map[string]*openAPISchema) {
	released := map[string]bool{}
	var find func(schema *openAPISchema, pointer string)
	find = func(schema *openAPISchema, pointer string) {
		if schema.Items != nil {
			find(schema.Items, pointer+"/0")
		}
		for name, field := range schema.Properties {
			if name == "schedulingPolicy" {
				released[pointer+"/"+name] = true
			}
			find(field, pointer+"/"+name)
		}
	}
	for _, schema := range schemas {
		find(schema, "")
	}
	walked := map[string]bool{}
	for _, spec := range []string{v1alpha1Spec, v1Spec} {
		for _, policy := range convert[*store.Cluster](t, manifest("apps", "v1", store.KindCluster, "", "spec: "+spec)).Policies {
			walked[strings.ReplaceAll(policy.Path, "/1", "/0")] = true
		}
	}
	assert.Equal(t, released, walked)
}
