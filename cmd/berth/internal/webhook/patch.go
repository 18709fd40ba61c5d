package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// annotationAdmitted marks a pod or Job that was changed. It holds the reason of the Event.
	annotationAdmitted = "berth/admitted"
	// annotationRenamed marks a Cluster whose selectors were renamed, and says which.
	annotationRenamed = "berth/renamed"

	requiredAntiAffinity = "/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution"
)

// patch returns the JSON patch for a mutation, with the mark that goes with it.
func (s *subject) patch(m *model.Mutation, reason model.Reason) []byte {
	var operations []jsonpatch.Operation
	switch {
	case s.review.Cluster != nil:
		operations = s.changeCluster(m)
	case s.review.Job != nil:
		operations = append(s.changePod(s.template, "/spec/template", m, reason), s.object.annotate("", annotationAdmitted, string(reason)))
	default:
		operations = s.changePod(s.object, "", m, reason)
	}
	return encode(operations)
}

func (s *subject) changeCluster(m *model.Mutation) []jsonpatch.Operation {
	var operations []jsonpatch.Operation
	annotate := func(key, value string) {
		operations = append(operations, s.object.annotate("", key, value))
		s.object.Metadata.Annotations = map[string]string{key: value} // a second one must not make the map anew
	}
	for _, edit := range m.Edits {
		operations = append(operations, jsonpatch.NewOperation("replace", edit.Path, edit.To))
	}
	for _, resize := range m.Sizes {
		operations = append(operations, jsonpatch.NewOperation("add", resize.Path+"/replicas", resize.Size.Replicas))
		if len(resize.Size.Offline) > 0 {
			operations = append(operations, jsonpatch.NewOperation("add", resize.Path+"/offlineInstances", resize.Size.Offline))
		}
	}
	if m.Move != nil {
		annotate(store.AnnotationMove, recordOf(m.Move, cmp.Or(s.object.Metadata.Annotations[store.AnnotationMove], s.storedMove)))
	}
	if len(m.Edits) > 0 {
		annotate(annotationRenamed, string(encode(m.Renamed)))
	}
	return operations
}

// recordOf writes a move over the text that it was read from, which may have fields of a newer berth's command line.
func recordOf(move *store.Move, text string) string {
	if read, _ := store.ParseMove(text); reflect.DeepEqual(read, move) {
		return text
	}
	var fields map[string]json.RawMessage
	for _, layer := range []string{text, move.Annotation()} {
		utilruntime.Must(json.Unmarshal([]byte(layer), &fields)) // both have been read as a move
	}
	return string(encode(fields))
}

func (s *subject) changePod(pod object, at string, m *model.Mutation, reason model.Reason) []jsonpatch.Operation {
	operations := []jsonpatch.Operation{pod.annotate(at, annotationAdmitted, string(reason))}
	for _, index := range slices.Backward(m.Waived) {
		operations = append(operations, jsonpatch.NewOperation("remove", fmt.Sprintf("%s%s/%d", at, requiredAntiAffinity, index), nil))
	}
	if m.Hostname != "" {
		operations = append(operations, setEntry(at+"/spec/nodeSelector", s.review.Pod.Spec.NodeSelector, corev1.LabelHostname, m.Hostname))
	}
	return operations
}

func (o object) annotate(at, key, value string) jsonpatch.Operation {
	if o.Metadata == nil {
		return jsonpatch.NewOperation("add", at+"/metadata", map[string]map[string]string{"annotations": {key: value}})
	}
	return setEntry(at+"/metadata/annotations", o.Metadata.Annotations, key, value)
}

// setEntry makes the map if there is none, as a JSON patch does not.
func setEntry(path string, present map[string]string, key, value string) jsonpatch.Operation {
	if len(present) == 0 {
		return jsonpatch.NewOperation("add", path, map[string]string{key: value})
	}
	return jsonpatch.NewOperation("add", path+"/"+strings.ReplaceAll(key, "/", "~1"), value)
}

func encode(value any) []byte {
	text, err := json.Marshal(value)
	utilruntime.Must(err) // it holds only strings, numbers and JSON
	return text
}
