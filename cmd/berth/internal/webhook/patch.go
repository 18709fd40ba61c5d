package webhook

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/berth/berth/fsm/model"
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
		for _, edit := range m.Edits {
			operations = append(operations, jsonpatch.NewOperation("replace", edit.Path, edit.To))
		}
		operations = append(operations, s.object.annotate("", annotationRenamed, string(encode(m.Renamed))))
	case s.review.Job != nil:
		operations = append(s.changePod(s.template, "/spec/template", m, reason), s.object.annotate("", annotationAdmitted, string(reason)))
	default:
		operations = s.changePod(s.object, "", m, reason)
	}
	return encode(operations)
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
	utilruntime.Must(err) // it holds only strings
	return text
}
