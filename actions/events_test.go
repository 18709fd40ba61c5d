package actions

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

func notice(subject store.Fact, class model.NoticeClass, message string) model.Decision {
	return model.Decision{Subject: store.RefOf(subject), Notice: &model.Notice{Class: class, Reason: model.PinLost, Message: message}}
}

var shop = &store.Cluster{Meta: named("a")}

// postAll returns the Events that the server is sent for some notices. One last notice shows that the queue is through.
func (c *cluster) postAll(term context.Context, notices ...model.Decision) (events []*corev1.Event) {
	for _, d := range notices {
		c.Submit(term, d)
	}
	c.Submit(c.t.Context(), notice(shop, model.Finding, "the end"))
	c.start()
	isEnd := func(one call) bool { return strings.Contains(one.body, "the end") }
	require.Eventually(c.t, func() bool { all := c.received(); return len(all) > 0 && isEnd(all[len(all)-1]) }, time.Minute, time.Millisecond)
	for _, one := range c.received() {
		if event := new(corev1.Event); !isEnd(one) {
			require.NoError(c.t, runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), []byte(one.body), event))
			assert.Equal(c.t, "POST /api/v1/namespaces/"+event.Namespace+"/events", one.String())
			events = append(events, event)
		}
	}
	return events
}

func TestEventsAreOnTheSubjectAndHoldOnlyText(t *testing.T) {
	addon := &store.Addon{Meta: store.Meta{Name: "redis", UID: "uid"}}
	events := newCluster(t).postAll(t.Context(), notice(shop, model.Refusal, "é \x1b[2J\n\u202e\xff."), notice(addon, model.Wrote, "Bound."))

	require.Len(t, events, 2)
	subject := corev1.ObjectReference{APIVersion: "apps.kubeblocks.io/v1", Kind: "Cluster", Namespace: "shop", Name: "a", UID: "uid"}
	assert.Equal(t, subject, events[0].InvolvedObject)
	assert.Equal(t, []string{"shop", "Warning", "PinLost", "berth", "é \ufffd[2J\ufffd\ufffd\ufffd."},
		[]string{events[0].Namespace, events[0].Type, events[0].Reason, events[0].Source.Component, events[0].Message})
	assert.Equal(t, []string{"default", "", "Normal"}, []string{events[1].Namespace, events[1].InvolvedObject.Namespace, events[1].Type})
}

func TestNoEventIsPostedAfterTheTerm(t *testing.T) {
	term, end := context.WithCancel(t.Context())
	end()
	assert.Empty(t, newCluster(t).postAll(term, notice(shop, model.Finding, "late")))
}

func TestEventNames(t *testing.T) {
	now, later := time.Unix(1000, 0), time.Unix(1000, 1)
	finding, write := notice(shop, model.Finding, "x"), notice(shop, model.Wrote, "x")
	assert.Equal(t, eventName(finding, now), eventName(finding, later), "a restart repeats no finding")
	assert.NotEqual(t, eventName(write, now), eventName(write, later))
	assert.NotEqual(t, eventName(finding, now), eventName(notice(shop, model.Finding, "y"), now))
	remade := finding
	remade.Subject.UID = "next"
	assert.NotEqual(t, eventName(finding, now), eventName(remade, now))

	longest := &store.Cluster{Meta: named(strings.Repeat("a", maxNameStem-1) + "." + strings.Repeat("b", 53))}
	assert.Empty(t, validation.IsDNS1123Subdomain(eventName(notice(longest, model.Finding, "x"), now)))
}

func TestAnEventIsTriedAgainOnlyWhereThatCanHelp(t *testing.T) {
	for name, test := range map[string]struct {
		answer       *metav1.Status
		done, warned bool
	}{
		"an error":      {answer: broken},
		"no answer":     {answer: noAnswer},
		"a throttle":    {answer: throttled},
		"a duplicate":   {answer: refusal(http.StatusConflict, metav1.StatusReasonAlreadyExists), done: true},
		"a prohibition": {answer: forbidden, done: true, warned: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.refuse("POST", test.answer)
			c.Submit(t.Context(), notice(shop, model.Finding, "x"))
			queued, _ := c.events.Get()

			assert.Equal(t, test.done, c.post(queued))

			assert.Len(t, c.received(), 1)
			assert.Equal(t, test.warned, strings.Contains(c.logged.String(), "could not post an Event"))
		})
	}
}

func TestWaitingEventsAreBounded(t *testing.T) {
	c := newCluster(t)
	for range maxPendingEvents + 1 {
		c.Submit(t.Context(), notice(shop, model.Finding, "x"))
	}
	assert.Equal(t, maxPendingEvents, c.PendingEvents())
	assert.Equal(t, 1, strings.Count(c.logged.String(), "dropped an Event"))
}
