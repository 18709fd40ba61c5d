package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/berth/berth/cmd/berth/internal/manifest"
	"github.com/berth/berth/cmd/berth/internal/report"
	"github.com/berth/berth/fsm"
	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers"
)

// submitted is an object of a manifest that can be checked.
type submitted struct {
	object *manifest.Item
	fact   store.Fact
}

func (c *checking) checkManifests(ctx context.Context) error {
	if slices.Contains(c.manifests, "-") && slices.Contains(c.files, "-") {
		return errors.New("-f and --dump cannot both be standard input")
	}
	if c.allNamespaces {
		return errors.New("-A goes with clusters and backups; the objects of a manifest have their own namespaces")
	}
	var files []*manifest.File
	err := interruptible(ctx, func() (err error) {
		files, err = manifest.Read(c.manifests, c.recursive, c.app.streams.In)
		return err
	})
	if err != nil {
		return err
	}
	scope, err := c.scope(nil)
	if err != nil {
		return err
	}
	objects, passedOver, err := c.sortOut(files, cmp.Or(scope.Namespace, metav1.NamespaceDefault))
	if err != nil {
		return err
	}
	checker, now, err := c.checker(ctx, objects[0].fact.Metadata().Namespace)
	if err != nil {
		return err
	}
	found := report.NewManifestCheck(now, passedOver, c.fix)
	reduced := false
	for _, s := range objects {
		forecast := checker.Check(s.fact)
		found.Add(s.object.Place, forecast)
		if route := forecast.Route; c.oneReplica && route != nil && s.fact.Kind() == store.KindCluster {
			reduced, forecast.Renames = true, route.Renames
			for _, pointer := range route.Replicas {
				s.object.SetCount(pointer, 1)
			}
		}
		for _, rename := range forecast.Renames {
			s.object.Replace(rename.Path, rename.From, rename.To)
		}
	}
	if !c.fix {
		return ended(found.Ending, c.format.write(c.app.streams.Out, found, found.WriteText))
	}
	if c.oneReplica && !reduced {
		return errors.New("--one-replica: the manifest has no Cluster whose restore needs one replica first, and is proven to end well so; " +
			"run the command without that flag to see how it would end")
	}
	if err := c.format.write(c.app.streams.ErrOut, found, found.WriteText); err != nil {
		return err
	}
	return ended(found.Ending, manifest.Write(c.app.streams.Out, files))
}

// sortOut returns the objects that can be checked, of which there must be some, and the others.
func (c *checking) sortOut(files []*manifest.File, namespace string) (objects []submitted, passedOver []report.ObjectName, err error) {
	converter := watchers.NewConverter(nil)
	for _, file := range files {
		for _, object := range file.Objects {
			if isFromDump(object) {
				return nil, nil, fmt.Errorf("%s: this is a dump of a cluster, and not a manifest; give it with --dump", object.Place)
			}
			fact, err := c.factOf(converter, object, namespace)
			switch {
			case err != nil:
				return nil, nil, fmt.Errorf("%s: %w", object.Place, err)
			case fact != nil && fsm.Checks(fact):
				objects = append(objects, submitted{object, fact})
			default:
				name := cmp.Or(object.GetName(), object.GetGenerateName())
				passedOver = append(passedOver, report.ObjectName{Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: name})
			}
		}
	}
	if len(objects) == 0 {
		return nil, nil, errors.New("there is nothing to check: the manifest holds no KubeBlocks Cluster, and no OpsRequest of the type " +
			"Restore, RebuildInstance, HorizontalScaling, VerticalScaling, VolumeExpansion or Start")
	}
	return objects, passedOver, nil
}

// isFromDump holds for what only a dump has: the first item of berth's own, or a node that an API server has stored.
func isFromDump(object *manifest.Item) bool {
	_, hasStatus := object.Object["status"]
	return object.GetKind() == "Dump" || object.GetKind() == string(store.KindNode) && hasStatus
}

// factOf returns a Cluster or an OpsRequest as the API server would take it, and nil for any other kind.
func (c *checking) factOf(converter *watchers.Converter, written *manifest.Item, namespace string) (store.Fact, error) {
	kind := store.Kind(written.GetKind())
	if !wellFormedKind.MatchString(string(kind)) {
		return nil, errors.New("the kind is not one capitalised word, such as Cluster")
	}
	if kind != store.KindCluster && kind != store.KindRequest || !slices.Contains(kind.Spec().Groups, written.GroupVersionKind().Group) {
		return nil, nil
	}
	object := written.DeepCopy()
	if _, _, err := unstructured.NestedString(object.Object, "metadata", "namespace"); err != nil && !hasNullNamespace(object) {
		return nil, errors.New("metadata.namespace is not a string")
	}
	if asked := *c.app.kube.Namespace; asked != "" && cmp.Or(object.GetNamespace(), asked) != asked {
		return nil, fmt.Errorf("the %s is in the namespace %q, and --namespace says %q", kind, object.GetNamespace(), asked)
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	if stem := object.GetGenerateName(); kind == store.KindRequest && object.GetName() == "" && stem != "" {
		object.SetName(stem + "*")
	}
	// A manifest that was exported from a cluster has these, and they say nothing of the object that it makes.
	delete(object.Object, "status")
	object.SetUID("")
	object.SetDeletionTimestamp(nil)
	fact, err := converter.Convert(object)
	if err != nil {
		return nil, err
	}
	return fact, refusedByServer(fact)
}

var (
	wellFormedKind = regexp.MustCompile(`^[A-Z][A-Za-z0-9]*$`)
	wellFormedType = regexp.MustCompile(`^[A-Z][A-Za-z]*[a-z]$`)
)

// refusedByServer finds the mistakes in names that would otherwise make a forecast about something that cannot be.
func refusedByServer(fact store.Fact) error {
	meta := fact.Metadata()
	request, isRequest := fact.(*store.Request)
	switch {
	case len(validation.IsDNS1123Subdomain(strings.Replace(meta.Name, "*", "x", 1))) > 0:
		return errors.New("metadata.name may hold only lower-case letters, digits, hyphens and dots")
	case len(validation.IsDNS1123Label(meta.Namespace)) > 0:
		return errors.New("the namespace may hold only lower-case letters, digits and hyphens")
	case isRequest && !wellFormedType.MatchString(request.Type):
		return errors.New("the OpsRequest needs a spec.type that is one capitalised word, such as RebuildInstance")
	case isRequest && request.Cluster != "" && len(validation.IsDNS1123Subdomain(request.Cluster)) > 0:
		return errors.New("spec.clusterName may hold only lower-case letters, digits, hyphens and dots")
	}
	return nil
}

func hasNullNamespace(object *unstructured.Unstructured) bool {
	value, _, _ := unstructured.NestedFieldNoCopy(object.Object, "metadata", "namespace")
	return value == nil
}
