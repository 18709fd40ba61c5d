package live

import (
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	eventTypeField   = numberOf[metav1.WatchEvent]("Type")
	eventObjectField = numberOf[metav1.WatchEvent]("Object")
	rawField         = numberOf[runtime.RawExtension]("Raw")
)

// inPlace makes decoders of protobuf watches that leave each object where it is in the frame. client-go decodes the
// object before it reads the next frame, and its copy would be a quarter of all that an event allocates.
type inPlace struct{ runtime.NegotiatedSerializer }

func (p inPlace) SupportedMediaTypes() []runtime.SerializerInfo {
	infos := slices.Clone(p.NegotiatedSerializer.SupportedMediaTypes())
	for i, info := range infos {
		if info.MediaType == runtime.ContentTypeProtobuf {
			stream := *info.StreamSerializer
			stream.Serializer = frameDecoder{stream.Serializer}
			infos[i].StreamSerializer = &stream
		}
	}
	return infos
}

type frameDecoder struct{ runtime.Serializer }

// Decode passes any frame that is not laid out as usual on to the library, which reports damage.
func (d frameDecoder) Decode(frame []byte, defaults *schema.GroupVersionKind, into runtime.Object,
) (runtime.Object, *schema.GroupVersionKind, error) {
	eventType, rest := consume(frame, eventTypeField)
	object, rest := consume(rest, eventObjectField)
	raw, restOfObject := consume(object, rawField)
	event, isEvent := into.(*metav1.WatchEvent)
	if !isEvent || raw == nil || len(rest)+len(restOfObject) > 0 {
		return d.Serializer.Decode(frame, defaults, into)
	}
	*event = metav1.WatchEvent{Type: string(eventType), Object: runtime.RawExtension{Raw: raw}}
	return event, defaults, nil
}

// consume splits off the first field of a message. It returns nothing unless that field is whole and has this number.
func consume(message []byte, want protowire.Number) (value, rest []byte) {
	number, wireType, tag := protowire.ConsumeTag(message)
	if number != want || wireType != protowire.BytesType {
		return nil, nil
	}
	value, length := protowire.ConsumeBytes(message[tag:])
	if length < 0 {
		return nil, nil
	}
	return value, message[tag+length:]
}
