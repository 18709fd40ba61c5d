package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/kubectl"
	"github.com/berth/berth/fsm/internal/lists"
	"github.com/berth/berth/fsm/internal/view"
	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// How long something must have lasted to be more than slow.
const (
	// FailingFor applies where Kubernetes or KubeBlocks reports an error. Many pass at the next try.
	FailingFor = time.Minute
	// SilentFor applies where nothing reports an error, and the step can rightly take minutes.
	SilentFor = 15 * time.Minute
	// CopyingFor applies where the storage or a backup tool copies data, and no pod shows that it is at work.
	CopyingFor = 4 * time.Hour
	// eventsLast is the age from which a Warning Event no longer tells of the present. Controllers repeat
	// theirs at least this often while they keep failing.
	eventsLast = 20 * time.Minute
)

// Warning returns the newest Event about an object, with one of the reasons, if it still tells of the present; or nil.
func Warning(v *view.View, about store.Fact, reasons ...string) *store.Event {
	events := eventsOf(v, about, reasons)
	if len(events) == 0 {
		return nil
	}
	newest := slices.MaxFunc(events, func(a, b *store.Event) int { return cmp.Compare(a.Last, b.Last) })
	if v.Elapsed(newest.Last, eventsLast) {
		return nil
	}
	return newest
}

// Reported quotes the Event about an object that tells its present trouble; or is nil.
func Reported(v *view.View, about store.Fact, reasons ...string) model.Phrase {
	return ReportedSince(v, about, 0, reasons...)
}

// ReportedSince is Reported for the Events that were last seen at or after a moment.
func ReportedSince(v *view.View, about store.Fact, since store.Seconds, reasons ...string) model.Phrase {
	if event := reportedEvent(v, about, since, reasons...); event != nil {
		return wording.EventSays{About: about, Event: event}
	}
	return nil
}

func reportedEvent(v *view.View, about store.Fact, since store.Seconds, reasons ...string) *store.Event {
	events := lists.Filter(eventsOf(v, about, reasons), func(event *store.Event) bool {
		// KubeBlocks gives any error the reason Warning, which says nothing.
		return event.Last >= since && (event.Message != "" || event.Reason != "Warning" && event.Reason != "Requeue")
	})
	if len(events) == 0 {
		return nil
	}
	return decidingEvent(events)
}

// after returns a stall once it has lasted.
func after(v *view.View, since store.Seconds, patience time.Duration, explain func(*view.View) model.Plan) Stall {
	if !v.Elapsed(since, patience) {
		return Stall{}
	}
	return stall(since, explain)
}

// eventsOf returns those about this very object. With no reasons, any will do.
func eventsOf(v *view.View, about store.Fact, reasons []string) []*store.Event {
	return lists.Filter(v.Snap.EventsOf(store.KeyOf(about)), func(event *store.Event) bool {
		sameObject := event.Object.UID == "" || event.Object.UID == about.Metadata().UID
		return sameObject && (len(reasons) == 0 || slices.Contains(reasons, event.Reason))
	})
}

// LastWord quotes what an object's status says of a failure or a wait; or is nil.
func LastWord(about store.Fact, word store.LastWord) model.Phrase {
	if word.Reason == "" && word.Message == "" {
		return nil
	}
	return wording.StatusSays{About: about, Word: word}
}

// Unrecognised reports an object that has not moved for a reason that berth does not know, with its own last word.
func Unrecognised(v *view.View, about store.Fact, word store.LastWord, since store.Seconds, cause model.Phrase) model.Plan {
	return model.Blocking(model.Unrecognised, cause).Explain(model.Undecided, wording.CauseUnknown).
		Also(LastWord(about, word)).Also(ReportedSince(v, about, since)).Also(wording.SeeStatusAndLog).
		Run(kubectl.Describe(about)).Dated(since).After(model.ShortPatience)
}
