// Package protocol is the order in which one action is carried out: read live, check the proof, count the attempt,
// read again, and write under a precondition. The executor runs it against the API server and the simulation against
// its model.
package protocol

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

const (
	// MaxTries, with pauses that double from FirstPause, makes the tries of one action span about 1.3 s. The rest of
	// the cluster is not read again, so past that the engine must prove the action afresh.
	MaxTries   = 9
	FirstPause = 5 * time.Millisecond
	// readTimeout bounds all the reads of one try.
	readTimeout = 10 * time.Second
)

// API is the requests that an action needs. Each write is conditional on the UID and the version of its object, and
// is sent once. Errors are those of client-go.
type API interface {
	// Read returns one answer for each read. It may make them in any order.
	Read(ctx context.Context, reads []model.Read) ([]ReadResult, error)
	// ReadAhead is Read, but for a list of a node's pods, which may be out of date.
	ReadAhead(ctx context.Context, reads []model.Read) ([]ReadResult, error)
	Annotate(ctx context.Context, object LiveObject, changes Annotations) error
	// Write makes the one request of an action's verb. For ReplaceHelper, that is the delete.
	Write(ctx context.Context, action *model.Action, object LiveObject) error
	// Survey puts each question, and again to a replica that may have answered before its primary. A fault is part of an answer.
	Survey(ctx context.Context, questions []model.Exec) *model.Survey
	// CopyHelper reads the whole of a helper pod, and returns the request that makes it again with another hostname.
	CopyHelper(ctx context.Context, helper LiveObject, hostname string) (create func(context.Context) error, err error)
}

// ReadResult is what one read returned. Version is set for an object that was read by name.
type ReadResult struct {
	Facts   []store.Fact
	Version string
}

// LiveObject is an object as it was just read.
type LiveObject struct {
	Fact    store.Fact
	Version string
}

// Annotations are changes to an object's; a nil value removes one.
type Annotations map[string]*string

// Task is an action under way. It is for one goroutine at a time.
type Task struct {
	API    API
	Action *model.Action
	// OnFailure is told of each request that was refused or not answered. A conflict or a missing object is no failure.
	OnFailure func(detail string)
	// Clock is needed for an action that expires.
	Clock Clock

	tries  int
	charge charge
	doubt  doubt
	survey *model.Survey
}

// Try makes one try. Unless it is done, the caller pauses and calls it again. Nothing is sent once term has ended.
func (t *Task) Try(term context.Context) (result model.Result, done bool) {
	t.tries++
	err := t.try(term)
	if Transient(err) && term.Err() == nil && t.tries < MaxTries {
		return model.Result{}, false
	}
	return t.conclude(term, err), true
}

// try puts the charge between two checks of the proof, so that the last is just before the write.
func (t *Task) try(term context.Context) error {
	if t.Action.Verb == model.Ask {
		t.survey = t.API.Survey(term, t.Action.Execs)
		return nil
	}
	reading, cancel := context.WithTimeout(term, readTimeout)
	defer cancel()
	if t.Action.Charge != nil && t.charge.state != charged {
		objects, err := t.checkProof(reading, t.API.ReadAhead)
		if err != nil {
			return err
		}
		if wrote, err := t.countAttempt(term, objects[t.Action.Charge.Holder.Key]); wrote || err != nil {
			return err
		}
	}
	objects, err := t.checkProof(reading, t.API.Read)
	if err != nil {
		return err
	}
	if expires := t.Action.Expires; !expires.IsZero() && t.Clock.Now().After(expires) {
		return Stalef("the engine's answers have grown too old")
	}
	object := objects[t.Action.Object.Key]
	// A move that has ended leaves its Cluster as it was, so only the version shows that an unconfirmed one may have run.
	if first := t.doubt.first; t.Action.Verb == model.BeginMove && first.Fact != nil && first.Version != object.Version {
		return Stalef("%s has changed", t.Action.Object.Key)
	}
	if t.Action.Verb == model.ReplaceHelper {
		return t.replaceHelper(term, object)
	}
	writing, callOff := t.whileProven(term)
	defer callOff()
	return t.write(writing, object)
}

// whileProven calls a request off when the engine's answers expire, so that a slow connection or webhook cannot land it on
// a database that has moved on. It spares a program, which must not stop halfway, and the beginning of a move, which touches
// no replica and which a recovery may try only once.
func (t *Task) whileProven(term context.Context) (context.Context, context.CancelFunc) {
	if a := t.Action; a.Expires.IsZero() || len(a.Execs) > 0 || a.Verb == model.BeginMove {
		return term, func() {}
	}
	return t.Clock.WithDeadline(term, t.Action.Expires)
}

// checkProof reads all that the action's proof rests on, and returns it only if the proof still holds.
func (t *Task) checkProof(ctx context.Context, read func(context.Context, []model.Read) ([]ReadResult, error),
) (map[store.Key]LiveObject, error) {
	reads := t.Action.Reads()
	answers, err := read(ctx, reads)
	if err != nil {
		return nil, t.noted(err)
	}
	var facts []store.Fact
	objects := map[store.Key]LiveObject{}
	for i, answer := range answers {
		facts = append(facts, answer.Facts...)
		if reads[i].Key.Name != "" && len(answer.Facts) > 0 {
			objects[reads[i].Key] = LiveObject{answer.Facts[0], answer.Version}
		}
	}
	if err := t.Action.Verify(facts); err != nil {
		return nil, staleError{err}
	}
	if key, found := seenGone(reads, answers); found {
		return nil, Stalef("%s came or went while it was read", key)
	}
	if objects[t.Action.Object.Key].Fact == nil {
		return nil, Stalef("%s is gone", t.Action.Object.Key)
	}
	return objects, nil
}

// readAgain returns one object as it is now. Its Fact is nil if the name is free or has passed to another object.
func (t *Task) readAgain(term context.Context, ref store.Ref) (LiveObject, error) {
	ctx, cancel := context.WithTimeout(term, readTimeout)
	defer cancel()
	answers, err := t.API.Read(ctx, []model.Read{{Key: ref.Key}})
	if err != nil {
		return LiveObject{}, t.noted(err)
	}
	if found := answers[0]; len(found.Facts) > 0 && found.Facts[0].Metadata().UID == ref.UID {
		return LiveObject{found.Facts[0], found.Version}, nil
	}
	return LiveObject{}, nil
}

func (t *Task) write(term context.Context, object LiveObject) error {
	var err error
	if isPin(t.Action) {
		err = t.API.Annotate(term, object, Annotations{store.AnnotationPins: pinsAfter(t.Action, object)})
	} else {
		err = t.API.Write(term, t.Action, object)
	}
	t.doubt.note(object, err)
	return t.noted(err)
}

// replaceHelper deletes an unbound helper and makes it again, alike but for its hostname selector. KubeBlocks knows
// the helper by name alone and makes it anew if it is missing, so whatever goes wrong after the delete is harmless.
func (t *Task) replaceHelper(term context.Context, helper LiveObject) error {
	create, err := t.API.CopyHelper(term, helper, t.Action.Node)
	if err != nil {
		return t.noted(err)
	}
	if err := t.write(term, helper); err != nil {
		return err
	}
	switch err := t.noted(create(term)); {
	case apierrors.IsAlreadyExists(err):
		return Finalf("KubeBlocks made the helper again first")
	case err != nil:
		return Finalf("the old one is deleted, but %s", Describe(err))
	}
	return nil
}

func isPin(a *model.Action) bool { return a.Verb == model.WritePin || a.Verb == model.ReleasePin }

// pinsAfter returns the annotation with every other pod's entry kept, or nil if none is left.
func pinsAfter(a *model.Action, workload LiveObject) *string {
	pins := workload.Fact.(*store.Workload).Pins.Without(a.Pod)
	if a.Verb == model.WritePin {
		pins[a.Pod] = a.Node
	}
	if len(pins) == 0 {
		return nil
	}
	return new(pins.Annotation())
}

// noted reports the error of a request to OnFailure, if it is a failure, and returns it.
func (t *Task) noted(err error) error {
	if t.OnFailure != nil && isFailure(err) {
		t.OnFailure(Describe(err))
	}
	return err
}

// conclude turns the error of the last try into the action's result.
func (t *Task) conclude(term context.Context, err error) model.Result {
	const unconfirmedWrite = "the API server did not confirm the write, which may have been made"
	result := model.Result{Serial: t.Action.Serial, Detail: Describe(err), Survey: t.survey}
	switch {
	case err == nil:
		result.Outcome = model.Written
	case t.mayHaveWritten(term):
		result.Outcome, result.Detail = model.Failed, unconfirmedWrite
	case errors.As(err, new(finalError)):
		result.Outcome = model.Failed
	case forbiddenByBudget(err):
		result.Outcome = model.Deferred
	case movedOn(err) || term.Err() != nil:
		result.Outcome = model.Stale
		if t.Action.Verb == model.BeginMove { // a recovery gets one attempt, which must not go on a move that never began
			t.refund(term)
		}
	default:
		result.Outcome = model.Rejected
		t.refund(term)
	}
	// Any other outcome would let the engine forget an attempt that the ledger may show.
	if t.charge.state == maybeCharged && result.Outcome == model.Stale {
		result.Outcome, result.Detail = model.Failed, unconfirmedWrite
	}
	result.Charged = t.charge.state == charged
	return result
}

// doubt is what is known of the writes that the API server did not confirm.
type doubt struct {
	// first is the object as the first such write found it; its Fact is nil if there was none.
	first LiveObject
	// underWay is set if one of them may still be on its way through the server.
	underWay bool
}

func (d *doubt) note(object LiveObject, err error) {
	if !unconfirmed(err) {
		return
	}
	if d.first.Fact == nil {
		d.first = object
	}
	d.underWay = d.underWay || !finished(err)
}

// mayHaveWritten settles a doubt where it can: a write that the server has finished with did not happen if its
// object still has the version that the write was conditional on.
func (t *Task) mayHaveWritten(term context.Context) bool {
	if t.doubt.first.Fact == nil {
		return false
	}
	if t.doubt.underWay {
		return true
	}
	if key, creates := createdBy(t.Action); creates {
		return t.mayExist(term, key)
	}
	now, err := t.readAgain(term, store.RefOf(t.doubt.first.Fact))
	return err != nil || now.Fact == nil || now.Version != t.doubt.first.Version
}

// createdBy names what an action creates. Such a write leaves the action's own object as it was.
func createdBy(a *model.Action) (key store.Key, creates bool) {
	switch {
	case a.Verb == model.CreateRequest:
		return store.Key{Kind: store.KindRequest, Namespace: a.Object.Namespace, Name: a.Request}, true
	case a.Verb == model.CreateBackup:
		return store.Key{Kind: store.KindBackup, Namespace: a.Object.Namespace, Name: a.Request}, true
	case a.Budget != nil && a.Object.Kind != store.KindBudget:
		return store.KeyOf(a.Budget), true
	}
	return key, false
}

func (t *Task) mayExist(term context.Context, key store.Key) bool {
	ctx, cancel := context.WithTimeout(term, readTimeout)
	defer cancel()
	answers, err := t.API.Read(ctx, []model.Read{{Key: key}})
	return t.noted(err) != nil || len(answers[0].Facts) > 0
}
