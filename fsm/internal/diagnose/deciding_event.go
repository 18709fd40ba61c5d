package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/store"
)

// echoes begin the messages with which the kubelet repeats that it is waiting, after an Event that said why.
var echoes = []string{"Back-off ", "Error: ", "Unable to attach or mount volumes"}

// echoFollowsWithin outlasts the two minutes for which the kubelet waits for a volume.
const echoFollowsWithin = 3 * time.Minute

// decidingEvent returns the newest of some Events, since an earlier trouble may have been mended. If that one names no cause,
// it returns the newest that does and that was still occurring when the other began.
func decidingEvent(events []*store.Event) *store.Event {
	byTime := func(a, b *store.Event) int {
		return cmp.Or(cmp.Compare(a.Last, b.Last), cmp.Compare(a.First, b.First), cmp.Compare(len(a.Message), len(b.Message)))
	}
	newest := slices.MaxFunc(events, byTime)
	telling := lists.Filter(events, func(event *store.Event) bool {
		return namesCause(event) && !event.Last.Time().Before(newest.First.Time().Add(-echoFollowsWithin))
	})
	if len(telling) == 0 {
		return newest
	}
	return slices.MaxFunc(telling, byTime)
}

func namesCause(event *store.Event) bool {
	return event.Message != "" && !slices.ContainsFunc(echoes, func(echo string) bool { return strings.HasPrefix(event.Message, echo) })
}
