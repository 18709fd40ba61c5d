package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"github.com/berth/berth/store"
)

// apiServer is the ground truth. Facts are never changed in place, and names are unique across namespaces.
type apiServer struct {
	kinds []store.Kind
	// tables holds a *table for each kind.
	tables   map[store.Kind]anyTable
	versions map[store.Key]version
	// latest is the newest resourceVersion, of any object.
	latest version
	made   int
}

type version int

type anyTable interface {
	put(name string, f store.Fact)
	facts() []store.Fact
}

// table is replaced on each write, so that a controller may write while it goes through a list.
type table[F store.Fact] struct{ rows []F }

func (t *table[F]) put(name string, f store.Fact) {
	rows := slices.DeleteFunc(slices.Clone(t.rows), func(row F) bool { return row.Metadata().Name == name })
	if f != nil {
		rows = append(rows, f.(F))
	}
	t.rows = rows
}

func (t *table[F]) facts() []store.Fact {
	facts := make([]store.Fact, len(t.rows))
	for i, row := range t.rows {
		facts[i] = row
	}
	return facts
}

func newAPIServer() apiServer {
	return apiServer{tables: map[store.Kind]anyTable{}, versions: map[store.Key]version{}}
}

func all[F store.Fact](w *world) []F {
	var none F
	if t := w.tables[none.Kind()]; t != nil {
		return t.(*table[F]).rows
	}
	return nil
}

func get[F store.Fact](w *world, name string) F {
	for _, row := range all[F](w) {
		if row.Metadata().Name == name {
			return row
		}
	}
	var none F
	return none
}

func (w *world) list(kind store.Kind) []store.Fact {
	if t := w.tables[kind]; t != nil {
		return t.facts()
	}
	return nil
}

func (w *world) lookUp(key store.Key) store.Fact {
	for _, f := range w.list(key.Kind) {
		if store.KeyOf(f) == key {
			return f
		}
	}
	return nil
}

// create stores a new object, with a new UID and, unless it has one, the present second as its age.
func create[F store.Fact](w *world, f F) F {
	if w.tables[f.Kind()] == nil {
		w.kinds, w.tables[f.Kind()] = append(w.kinds, f.Kind()), new(table[F])
	}
	if w.versions[store.KeyOf(f)] != 0 {
		panic(fmt.Sprintf("the model made %s twice", store.KeyOf(f)))
	}
	w.made++
	meta := f.Metadata()
	if meta.UID = types.UID(strconv.Itoa(10_000_000+w.made) + "-uid"); meta.Created == 0 {
		meta.Created = w.second()
	}
	w.commit(store.Put(f))
	return f
}

// edit stores a changed copy of an object. It returns true, as a controller does that has made a move.
func edit[T any, F interface {
	*T
	store.Fact
}](w *world, f F, change func(F)) bool {
	changed := *f
	change(&changed)
	w.commit(store.Put(F(&changed)))
	return true
}

func (w *world) remove(f store.Fact) bool {
	w.commit(store.Change{Key: store.KeyOf(f)})
	return true
}

// deletePod gives a pod that is on a node its grace period.
func (w *world) deletePod(pod *store.Pod) bool {
	switch {
	case !pod.Occupies():
		return w.remove(pod)
	case pod.Deleting:
		return false
	}
	w.later(pod, w.upTo(w.kubelets.stopTime), func(pod *store.Pod) { w.remove(pod) })
	return edit(w, pod, func(p *store.Pod) { p.Deleting, p.DeletedAt, p.Ready, p.ReadySince = true, w.second(), false, 0 })
}

func (w *world) commit(change store.Change) {
	w.tables[change.Key.Kind].put(change.Key.Name, change.Fact)
	w.touch(change.Key)
	w.lastNews = w.now
	if change.Fact == nil {
		delete(w.versions, change.Key)
	}
	if w.trace != nil {
		w.tracef("    %s %s", change.Key, brief(change.Fact))
	}
	w.broadcast(change)
	w.wakeControllers()
}

// touch gives an object a new resourceVersion, as a change to something that berth does not keep would.
func (w *world) touch(key store.Key) {
	w.latest++
	w.versions[key] = w.latest
}

func (w *world) second() store.Seconds { return store.Seconds(w.now.Unix()) }

func ownerOf(f store.Fact) *store.Owner {
	return &store.Owner{Kind: f.Kind(), Name: f.Metadata().Name, UID: f.Metadata().UID}
}

// brief is a fact's JSON without the parts that are long and seldom matter.
func brief(f store.Fact) string {
	if f == nil {
		return "gone"
	}
	var fields map[string]any
	text, _ := json.Marshal(f)
	_ = json.Unmarshal(text, &fields)
	for _, long := range []string{"namespace", "name", "created", "labels", "spec", "pod", "owner", "policy", "policies", "accessModes"} {
		delete(fields, long)
	}
	if pod, is := f.(*store.Pod); is && len(pod.Spec.NodeSelector) > 0 {
		fields["selects"] = pod.Spec.NodeSelector
	}
	text, _ = json.Marshal(fields)
	return string(text)
}
