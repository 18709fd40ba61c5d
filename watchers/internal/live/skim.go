package live

import (
	"bytes"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Most of a pod is of no use to berth, and to decode it only to drop it costs more than all that follows. These parts
// are cut out of its protobuf first. Whatever is not named here is decoded.
var (
	unreadOfResources = cutOf[corev1.ResourceRequirements](parts{"Limits": nil})
	unreadOfContainer = cutOf[corev1.Container](parts{
		"Command": nil, "Args": nil, "Env": nil, "EnvFrom": nil, "VolumeMounts": nil, "SecurityContext": nil,
		"LivenessProbe": nil, "ReadinessProbe": nil, "StartupProbe": nil, "Lifecycle": nil, "Resources": unreadOfResources,
	})
	unreadOfStatus = cutOf[corev1.ContainerStatus](parts{
		"Image": nil, "ImageID": nil, "ContainerID": nil, "VolumeMounts": nil, "Resources": unreadOfResources,
	})
	unreadOfPod = cutOf[corev1.Pod](parts{
		"ObjectMeta": cutOf[metav1.ObjectMeta](parts{"ManagedFields": nil}),
		"Spec":       cutOf[corev1.PodSpec](parts{"Containers": unreadOfContainer, "InitContainers": unreadOfContainer}),
		"Status":     cutOf[corev1.PodStatus](parts{"ContainerStatuses": unreadOfStatus, "InitContainerStatuses": unreadOfStatus}),
	})

	// unreadByOpening is by the bytes that an answer of that kind begins with.
	unreadByOpening = map[string]cut{
		openingOf("Pod"):     cutOf[runtime.Unknown](parts{"Raw": unreadOfPod}),
		openingOf("PodList"): cutOf[runtime.Unknown](parts{"Raw": cutOf[corev1.PodList](parts{"Items": unreadOfPod})}),
	}
)

// cut maps a field of a message to nil, to leave it out, or else to what to cut out of it.
type cut map[protowire.Number]cut

// parts is a cut by the fields' names in Go.
type parts map[string]cut

func cutOf[Message any](named parts) cut {
	numbered := cut{}
	for name, inner := range named {
		numbered[numberOf[Message](name)] = inner
	}
	return numbered
}

func numberOf[Message any](fieldName string) protowire.Number {
	field, _ := reflect.TypeFor[Message]().FieldByName(fieldName)
	number, err := strconv.Atoi(strings.Split(field.Tag.Get("protobuf"), ",")[1])
	utilruntime.Must(err)
	return protowire.Number(number)
}

// appendRest appends a message without what is cut. It passes damage on, for the decoder to report.
func (c cut) appendRest(out, message []byte) []byte {
	for len(message) > 0 {
		number, wireType, length := protowire.ConsumeField(message)
		if length < 0 {
			return append(out, message...)
		}
		switch inner, named := c[number]; {
		case !named || wireType != protowire.BytesType:
			out = append(out, message[:length]...)
		case inner != nil:
			_, _, tag := protowire.ConsumeTag(message)
			value, _ := protowire.ConsumeBytes(message[tag:])
			out = append(out, message[:tag]...)
			start := len(out)
			out = inner.appendRest(out, value)
			out = slices.Insert(out, start, protowire.AppendVarint(make([]byte, 0, 8), uint64(len(out)-start))...)
		}
		message = message[length:]
	}
	return out
}

// protobufMagic comes before the runtime.Unknown that holds an object.
const protobufMagic = "k8s\x00"

func openingOf(kind string) string {
	typed, err := (&runtime.TypeMeta{APIVersion: corev1.SchemeGroupVersion.Version, Kind: kind}).Marshal()
	utilruntime.Must(err)
	return string(protowire.AppendBytes(protowire.AppendTag([]byte(protobufMagic), 1, protowire.BytesType), typed))
}

// skimming makes decoders that skip the unread parts of pods.
type skimming struct{ runtime.NegotiatedSerializer }

func (s skimming) DecoderToVersion(decoder runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return skimmer{s.NegotiatedSerializer.DecoderToVersion(decoder, version)}
}

type skimmer struct{ runtime.Decoder }

// skimBuffers may be used again because a decoded object holds copies of its bytes.
var skimBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (s skimmer) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	for opening, unread := range unreadByOpening {
		if bytes.HasPrefix(data, []byte(opening)) {
			rest := skimBuffers.Get().(*[]byte)
			defer skimBuffers.Put(rest)
			*rest = unread.appendRest(append((*rest)[:0], protobufMagic...), data[len(protobufMagic):])
			return s.Decoder.Decode(*rest, defaults, into)
		}
	}
	return s.Decoder.Decode(data, defaults, into)
}
