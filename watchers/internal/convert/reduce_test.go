package convert

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"

	"github.com/berth/berth/store"
)

// requireSameWhenReduced returns the reduced object.
func requireSameWhenReduced(t testing.TB, object *unstructured.Unstructured, fact store.Fact) string {
	t.Helper()
	text, err := Reduce(object, object.GroupVersionKind())
	require.NoError(t, err)
	reduced := new(unstructured.Unstructured)
	require.NoError(t, reduced.UnmarshalJSON(text))
	again, err := newTestConverter().Convert(reduced)
	require.NoError(t, err)
	require.Equal(t, fact, again, "a dump must give the same fact")
	return string(text)
}

// tellingWords are values that the converters look for.
var tellingWords = []string{
	"True", "True", "False", "Ready", "PodScheduled", "Failed", "Always", "Job", "InstanceSet", "Pending", "a", "b", "kubeblocks",
	"RebuildInstance", "Restart", "Job/a", "Pod/a", "Resizing", "WaitForFirstConsumer", "OnDelete", "Start to rebuild pod a",
}

func newFiller() *randfill.Filler {
	return randfill.NewWithSeed(1).NilChance(0.3).NumElements(1, 2).Funcs(
		func(list *corev1.ResourceList, c randfill.Continue) {
			name := []corev1.ResourceName{"cpu", "memory", "storage"}[c.Intn(3)]
			*list = corev1.ResourceList{name: *resource.NewQuantity(c.Int63n(100), resource.DecimalSI)}
		},
		func(amount *resource.Quantity, c randfill.Continue) {
			*amount = *resource.NewQuantity(c.Int63n(100), resource.DecimalSI)
		},
		func(number *int32, c randfill.Continue) { *number = c.Int31n(4) },
		func(value *intstr.IntOrString, c randfill.Continue) { *value = intstr.FromInt32(c.Int31n(4)) },
		func(entry *metav1.ManagedFieldsEntry, _ randfill.Continue) { entry.Manager = "a" },
	)
}

// respell gives each text in a JSON value one of the tellingWords, or the secret where users put secrets.
func respell(value any, secretive bool, random *rand.Rand) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = respell(value[i], secretive, random)
		}
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			value[name] = respell(value[name], secretive || slices.Contains(secretFields, name), random)
		}
	case string:
		_, amountErr := resource.ParseQuantity(value)
		if _, timeErr := time.Parse(time.RFC3339, value); amountErr == nil || timeErr == nil {
			return value
		}
		if secretive {
			return secret
		}
		return tellingWords[random.IntN(len(tellingWords))]
	}
	return value
}

var secretFields = []string{
	"annotations", "env", "command", "args", "lifecycle", "readinessProbe", "message", "failureReason",
	"parameters", "volumeAttributes", "mountOptions", "options", "attachmentMetadata",
}

func TestAReducedObjectGivesTheSameFact(t *testing.T) {
	filler, random := newFiller(), rand.New(rand.NewPCG(1, 1))
	for _, spec := range store.Kinds() {
		rounds := 30
		if spec.Kind == store.KindPod {
			rounds = 150
		}
		for range rounds {
			filled := reflect.New(conversions[spec.Kind].shape).Interface()
			filler.Fill(filled)
			if event, isEvent := filled.(*corev1.Event); isEvent {
				event.InvolvedObject.APIVersion = ""
			}
			whole, err := runtime.DefaultUnstructuredConverter.ToUnstructured(filled)
			require.NoError(t, err)
			object := &unstructured.Unstructured{Object: respell(whole, false, random).(map[string]any)}
			object.SetGroupVersionKind(schema.GroupVersionKind{Group: spec.Groups[0], Version: "v1", Kind: string(spec.Kind)})
			object.SetName("x")
			if spec.Kind == store.KindEvent {
				object.Object["type"], object.Object["reason"] = "Warning", "Failed"
				object.Object["involvedObject"].(map[string]any)["kind"] = "Pod"
			}
			fact, err := newTestConverter().Convert(object)
			require.NoError(t, err)
			require.NotNil(t, fact)
			require.NotContains(t, requireSameWhenReduced(t, object, fact), secret)
		}
	}
}
