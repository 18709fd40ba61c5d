package store

// Topic is something that a reader can depend on: one object, or the answer to one indexed query.
// A Snapshot notes the topics that were read, and an Edit lists those that it touches. That is how a change wakes
// only the operations that it can affect.
type Topic struct {
	kind  Kind
	index string
	value string
	// namespace is set only beside the name of one object.
	namespace string
}

func topicOf(key Key) Topic { return Topic{key.Kind, byID, key.Name, key.Namespace} }

func indexTopic(kind Kind, index, value string) Topic {
	return Topic{kind: kind, index: index, value: value}
}

const (
	wholeTable  = "*"
	inNamespace = "namespace"
	room        = "room"
)

// Broad reports whether the topic changes with the cluster at large, so that readers of it should be woken in batches.
func (t Topic) Broad() bool {
	switch t.index {
	case wholeTable, inNamespace, room, byTrait, byClass:
		return true
	}
	return false
}

// Topics appends the topics that the edit touches.
func (e Delta) Topics(topics []Topic) []Topic {
	for _, f := range [...]Fact{e.Before, e.After} {
		if f == nil {
			continue
		}
		key := KeyOf(f)
		topics = append(topics, topicOf(key), Topic{kind: key.Kind, index: wholeTable})
		for _, entry := range entriesOf(f) {
			topics = append(topics, indexTopic(key.Kind, entry.index, entry.value))
		}
	}
	if e.Before != nil && e.Before.Kind() == KindAttachment {
		topics = append(topics, Topic{index: room})
	}
	before, after := standing(e.Before), standing(e.After)
	if before != nil && after != nil && sameFootprint(before, after) {
		return topics
	}
	if before != nil {
		topics = append(topics, Topic{index: room}, indexTopic(KindPod, inNamespace, before.Namespace))
	}
	if after != nil {
		topics = append(topics, indexTopic(KindPod, inNamespace, after.Namespace))
	}
	return topics
}

// standing returns f if it is a pod that can be in another's way.
func standing(f Fact) *Pod {
	if pod, isPod := f.(*Pod); isPod && (pod.Occupies() || pod.Nominated != "") {
		return pod
	}
	return nil
}

func sameFootprint(a, b *Pod) bool {
	return a.UID == b.UID && a.Node == b.Node && a.Nominated == b.Nominated && a.Labels == b.Labels && a.Deleting == b.Deleting &&
		a.Spec.Requests.CPU == b.Spec.Requests.CPU && a.Spec.Requests.Memory == b.Spec.Requests.Memory
}
