package live

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"sigs.k8s.io/randfill"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

var wholeDecoder = protobuf.NewSerializer(scheme, scheme)

func factOf(t *testing.T, obj runtime.Object) store.Fact {
	fact, err := convert.New(nil).Convert(obj)
	require.NoError(t, err)
	return fact
}

// This fails when the converter comes to read a part that is cut.
func TestASkimmedPodGivesTheSameFact(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(1, 2).Funcs(func(list *corev1.ResourceList, c randfill.Continue) {
		*list = corev1.ResourceList{
			[]corev1.ResourceName{"cpu", "memory", "gpu"}[c.Intn(3)]: *resource.NewQuantity(c.Int63n(100), resource.DecimalSI),
		}
	}, func(policy *corev1.ContainerRestartPolicy, _ randfill.Continue) {
		*policy = corev1.ContainerRestartPolicyAlways
	})
	for i := range 200 {
		var pod corev1.Pod
		filler.Fill(&pod)
		if i%2 == 0 {
			pod.Spec.NodeName, pod.Status.Phase = "", corev1.PodPending
			for c := range min(len(pod.Spec.Containers), len(pod.Status.ContainerStatuses)) {
				pod.Status.ContainerStatuses[c].Name = pod.Spec.Containers[c].Name
			}
		}
		whole, err := runtime.Decode(wholeDecoder, encode(t, "Pod", &pod))
		require.NoError(t, err)
		alone, err := runtime.Decode(skimmer{wholeDecoder}, encode(t, "Pod", &pod))
		require.NoError(t, err)
		list, err := runtime.Decode(skimmer{wholeDecoder}, encode(t, "PodList", &corev1.PodList{Items: []corev1.Pod{{}, pod}}))
		require.NoError(t, err)

		for _, skimmed := range []*corev1.Pod{alone.(*corev1.Pod), &list.(*corev1.PodList).Items[1]} {
			require.Equal(t, factOf(t, whole), factOf(t, skimmed))
			require.Equal(t, pod.ResourceVersion, skimmed.ResourceVersion)
			require.Empty(t, skimmed.ManagedFields)
			for _, container := range skimmed.Spec.Containers {
				require.Empty(t, container.Env)
			}
		}
	}
}

func TestATruncatedPodIsStillAnError(t *testing.T) {
	wire := encode(t, "Pod", realisticPod(0))
	_, err := runtime.Decode(skimmer{wholeDecoder}, wire[:len(wire)/2])
	assert.Error(t, err)
}

func BenchmarkDecode(b *testing.B) {
	wire := encode(b, "Pod", realisticPod(0))
	for name, decoder := range map[string]runtime.Decoder{"whole": wholeDecoder, "skimmed": skimmer{wholeDecoder}} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := runtime.Decode(decoder, wire); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
