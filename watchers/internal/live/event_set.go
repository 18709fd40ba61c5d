package live

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/berth/berth/store"
	"github.com/berth/berth/watchers/internal/convert"
)

// A set that passes maxEvents is cut back to keptEvents, so that it is sorted only once in many additions.
const (
	maxEvents  = 6_000
	keptEvents = 5_000
)

// eventSet holds a bounded number of Events. Those about KubeBlocks's objects are the last to make way, and among equals
// the newest.
type eventSet struct {
	events map[store.Key]*store.Event
	// find returns the fact of a pod, a Job or a claim, or nil.
	find func(store.Key) store.Fact
}

func newEventSet(find func(store.Key) store.Fact) *eventSet {
	return &eventSet{events: map[store.Key]*store.Event{}, find: find}
}

// relevance is how likely berth is to ask for an object's Events.
type relevance int

const (
	irrelevant relevance = iota
	// unseen objects have gone, or have yet to come through their own watch.
	unseen
	// unmarked objects may be KubeBlocks's all the same: the Job of a backup schedule bears no label.
	unmarked
	marked
)

func (s *eventSet) relevanceOf(event *store.Event) relevance {
	var isMarked bool
	if event.Object.Kind.Spec().Custom {
		return marked
	}
	switch f := s.find(event.Object.Key).(type) {
	case *store.Pod:
		if f.Status == nil {
			return irrelevant
		}
		isMarked = f.Controller || f.StartsBackups || isKubeBlocks(f.Labels, f.Owner)
	case *store.Job:
		isMarked = f.StartsBackups || isKubeBlocks(f.Labels, f.Owner)
	case *store.Claim:
		isMarked = isKubeBlocks(f.Labels, f.Owner)
	default:
		return unseen
	}
	if isMarked {
		return marked
	}
	return unmarked
}

func isKubeBlocks(labels store.Labels, owner *store.Owner) bool {
	return labels.ManagedByKubeBlocks() || (owner != nil && owner.Kind.Spec().Custom) ||
		strings.Contains(string(labels), "kubeblocks.io/") || strings.Contains(string(labels), "="+convert.AddonReleasePrefix)
}

// put adds or replaces an Event, and returns the changes that came of it.
func (s *eventSet) put(event *store.Event) []store.Change {
	key := store.KeyOf(event)
	if old := s.events[key]; old != nil && *old == *event {
		return nil
	}
	if s.relevanceOf(event) == irrelevant {
		return s.remove(key)
	}
	s.events[key] = event
	changes := []store.Change{store.Put(event)}
	if len(s.events) > maxEvents {
		for _, surplus := range s.ranked()[keptEvents:] {
			changes = append(changes, s.remove(store.KeyOf(surplus))...)
		}
	}
	return changes
}

func (s *eventSet) remove(key store.Key) []store.Change {
	if s.events[key] == nil {
		return nil
	}
	delete(s.events, key)
	return []store.Change{{Key: key}}
}

// replace takes over the Events of another set, and returns the changes that came of it.
func (s *eventSet) replace(with *eventSet) []store.Change {
	var changes []store.Change
	for key := range s.events {
		if with.events[key] == nil {
			changes = append(changes, s.remove(key)...)
		}
	}
	for _, event := range with.events {
		changes = append(changes, s.put(event)...)
	}
	return changes
}

// ranked returns the Events, with those most worth keeping first.
func (s *eventSet) ranked() []*store.Event {
	events := slices.Collect(maps.Values(s.events))
	relevances := make(map[*store.Event]relevance, len(events))
	for _, event := range events {
		relevances[event] = s.relevanceOf(event)
	}
	slices.SortFunc(events, func(a, b *store.Event) int {
		return cmp.Or(cmp.Compare(relevances[b], relevances[a]), cmp.Compare(b.Last, a.Last), cmp.Compare(a.Name, b.Name))
	})
	return events
}
