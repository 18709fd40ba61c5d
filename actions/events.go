package actions

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/internal/protocol"
)

const (
	component = "berth"
	// Past maxPendingEvents, notices reach only the log. An Event is tried for about two minutes.
	maxPendingEvents = 10_000
	maxEventTries    = 11
	maxNameStem      = 200
)

// announcement is an Event that waits to be posted.
type announcement struct {
	term  context.Context
	event *corev1.Event
}

func (x *Executor) announce(term context.Context, d model.Decision) {
	if x.events.Len() >= maxPendingEvents {
		x.log.Warn("dropped an Event: too many are waiting", "reason", d.Notice.Reason, "subject", d.Subject.String())
		return
	}
	resource, _ := x.api.live.Resource(d.Subject.Kind)
	now := metav1.Now()
	event := &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(d.Subject.Namespace, metav1.NamespaceDefault), Name: eventName(d, now.Time)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: resource.GroupVersion().String(), Kind: string(d.Subject.Kind),
			Namespace: d.Subject.Namespace, Name: d.Subject.Name, UID: d.Subject.UID,
		},
		Type: corev1.EventTypeNormal, Reason: string(d.Notice.Reason), Message: printable(d.Notice.Message),
		Source: corev1.EventSource{Component: component}, ReportingController: component,
		FirstTimestamp: now, LastTimestamp: now, Count: 1,
	}
	if d.Notice.Warning() {
		event.Type = corev1.EventTypeWarning
	}
	x.events.Add(&announcement{term, event})
}

// eventName is the same for the same finding, so the server drops one that a restarted berth gives again.
// Each write is news, and its name takes in the time.
func eventName(d model.Decision, now time.Time) string {
	identity := fmt.Sprint(d.Subject.UID, d.Operation, d.Notice.Reason, d.Notice.Message)
	if d.Notice.Class == model.Wrote || d.Notice.Class == model.Recovered {
		identity += now.String()
	}
	stem := strings.TrimRight(d.Subject.Name[:min(len(d.Subject.Name), maxNameStem)], ".-")
	return fmt.Sprintf("%s.%.8x", stem, sha256.Sum256([]byte(identity)))
}

// printable keeps text from the cluster from steering the terminal of whoever describes the object.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}

func (x *Executor) post(a *announcement) (done bool) {
	x.writing.RLock()
	defer x.writing.RUnlock()
	ctx, cancel := context.WithTimeout(a.term, writeTimeout)
	defer cancel()
	err := x.api.client.Post().Namespace(a.event.Namespace).Resource("events").Body(a.event).MaxRetries(0).Do(ctx).Error()
	switch {
	case err == nil || apierrors.IsAlreadyExists(err) || a.term.Err() != nil:
		return true
	case protocol.Transient(err) && x.events.NumRequeues(a)+1 < maxEventTries:
		return false
	}
	x.log.Warn("could not post an Event", "reason", a.event.Reason, "subject", a.event.InvolvedObject.Name,
		"because", protocol.Describe(err))
	return true
}
