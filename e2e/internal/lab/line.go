package lab

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Line adapts the fixtures, which are written for KubeBlocks 1.0, to one release line.
type Line struct {
	Name string
	// Detect recognises the line by its CRDs.
	Detect func(CRDs) bool
	// Resources maps the resources of 1.0 that this line serves elsewhere.
	Resources map[schema.GroupVersionResource]schema.GroupVersionResource
	// Labels maps the label keys of 1.0 that this line spells otherwise. Selectors follow it.
	Labels map[string]string
	// Translate turns an object about to be created from its 1.0 shape into this line's.
	Translate func(*unstructured.Unstructured)
	// Prepare installs the definitions that the fixtures refer to.
	Prepare func(*Lab)
	// Env is added to the real controllers' environment.
	Env []string
	// RestoringPhase is a Cluster's phase while its volumes are filled. Before 1.0 it has none.
	RestoringPhase string
	// Lacks maps a pattern of scenario names to the reason why they do not apply to this line.
	Lacks map[string]string
}

// lines are tried in order.
var lines = []*Line{line12, line10, line09, line08}

// Served is where the line serves a resource of 1.0.
func (line *Line) Served(resource schema.GroupVersionResource) schema.GroupVersionResource {
	if moved, ok := line.Resources[resource]; ok {
		return moved
	}
	return resource
}

// CRDs are the definitions that a lab installs.
type CRDs []*unstructured.Unstructured

// Serve reports whether a resource is defined at that version.
func (crds CRDs) Serve(resource schema.GroupVersionResource) bool {
	return slices.ContainsFunc(crds, func(crd *unstructured.Unstructured) bool {
		field, _, _ := unstructured.NestedFieldNoCopy(crd.Object, "spec", "versions")
		versions, _ := field.([]any)
		return crd.GetName() == resource.GroupResource().String() && slices.ContainsFunc(versions, func(v any) bool {
			version, _ := v.(map[string]any)
			return version["name"] == resource.Version
		})
	})
}

func (l *Lab) detectLine(crds CRDs) *Line {
	l.t.Helper()
	if !l.Real {
		return line10
	}
	i := slices.IndexFunc(lines, func(line *Line) bool { return line.Detect(crds) })
	if i < 0 {
		l.t.Fatalf("%s holds the CRDs of no KubeBlocks release that the scenarios know", os.Getenv(envCRDs))
	}
	return lines[i]
}

// selector turns a label selector of 1.0 into this line's.
func (line *Line) selector(selector string) string {
	for key, own := range line.Labels {
		selector = strings.ReplaceAll(selector, key, own)
	}
	return selector
}

// StandIn is the Release when no real manager runs.
const StandIn = "the stand-in"

// Release names the line that labs run, as in "0.9", without starting one.
func Release(t T) string {
	t.Helper()
	l := &Lab{t: t, Real: os.Getenv(envBin) != ""}
	if line := l.detectLine(l.loadCRDs()); l.Real {
		return line.Name
	}
	return StandIn
}

// skipIfLacking skips a test whose fault or feature the line does not have.
func (line *Line) skipIfLacking(t T) {
	t.Helper()
	test, isTest := t.(interface {
		Name() string
		Skipf(format string, args ...any)
	})
	for pattern, reason := range line.Lacks {
		if isTest && regexp.MustCompile(pattern).MatchString(test.Name()) {
			test.Skipf("KubeBlocks %s %s", line.Name, reason)
		}
	}
}
