package controlplane

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// CRDResource is where CustomResourceDefinitions are served.
var CRDResource = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}

// Decode reads the objects of a YAML or JSON stream.
func Decode(manifest []byte) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(manifest), 4096)
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil:
			objects = append(objects, object)
		}
	}
}

// ReadManifests decodes files, and the *.yaml files of folders.
func ReadManifests(paths ...string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, path := range paths {
		files := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			files = nil
			for _, entry := range entries {
				if filepath.Ext(entry.Name()) == ".yaml" {
					files = append(files, filepath.Join(path, entry.Name()))
				}
			}
		}
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				return nil, err
			}
			decoded, err := Decode(data)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			objects = append(objects, decoded...)
		}
	}
	return objects, nil
}

// InstallCRDs creates the definitions in files or folders, and waits until they are served.
func (cp *ControlPlane) InstallCRDs(ctx context.Context, paths ...string) error {
	crds, err := ReadManifests(paths...)
	if err != nil {
		return err
	}
	return cp.CreateCRDs(ctx, crds)
}

// CreateCRDs creates definitions and waits until they are served.
func (cp *ControlPlane) CreateCRDs(ctx context.Context, crds []*unstructured.Unstructured) error {
	group, ctx := errgroup.WithContext(ctx)
	// The server gives a write about half a minute. On a busy machine, the largest CRDs miss that if all go at once.
	group.SetLimit(4)
	for _, crd := range crds {
		group.Go(func() error {
			if err := cp.createCRD(ctx, crd); err != nil {
				return fmt.Errorf("install CRD %s: %w", crd.GetName(), err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (cp *ControlPlane) createCRD(ctx context.Context, crd *unstructured.Unstructured) error {
	client := cp.Dynamic.Resource(CRDResource)
	if _, err := client.Create(ctx, crd, metav1.CreateOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, pollInterval, startTimeout, false, func(ctx context.Context) (bool, error) {
		live, err := client.Get(ctx, crd.GetName(), metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		conditions, _, _ := unstructured.NestedSlice(live.Object, "status", "conditions")
		return slices.ContainsFunc(conditions, func(c any) bool {
			condition, _ := c.(map[string]any)
			return condition["type"] == "Established" && condition["status"] == "True"
		}), nil
	})
}
