package replay

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Selector picks operations, by their ID and their subject.
type Selector func(facts *store.Snapshot, id model.ID, subject store.Key) bool

// ErrNoOperation means that a Selector picked none of a log's operations.
var ErrNoOperation = errors.New("the log has no such operation")

// Excerpt is a small log that was cut from a large one.
type Excerpt struct {
	Log        []byte
	Operations []model.ID
	// Faithful is whether those operations decide the same in both logs. They may not if other operations held them
	// back, through the cap on repairs or a reserved node.
	Faithful bool
}

// Cut makes a log of the selected operations and the facts that they read. It reads the source several times.
// Of the options, OnStep is not used.
func Cut(log io.ReadSeeker, selects Selector, options Options) (*Excerpt, error) {
	selected, err := follow(log, selects, options)
	if err != nil {
		return nil, err
	}
	if err := selected.findFacts(log); err != nil {
		return nil, err
	}
	var excerpt *Excerpt
	// Smallest first. The engine does not say whose load it read, so bystanders come along only if they prove to matter.
	for _, extent := range []extent{{}, {load: true}, {load: true, history: true}} {
		var out bytes.Buffer
		decided, err := selected.writeExcerpt(&out, log, extent)
		if err != nil {
			return nil, err
		}
		excerpt = &Excerpt{Log: out.Bytes(), Operations: selected.operations, Faithful: selected.decidesAs(decided)}
		if excerpt.Faithful {
			break
		}
	}
	return excerpt, nil
}

// extent is what an excerpt holds beyond the facts that its operations are known to have read.
type extent struct {
	// load adds everything that takes up room on a node.
	load bool
	// history adds the steps before the first operation opened, instead of only the facts as they then stood.
	history bool
}

// selection is what a log says of the selected operations.
type selection struct {
	operations []model.ID
	// outlines holds the decisions of each.
	outlines map[model.ID][]string
	topics   map[store.Topic]bool
	// read and load hold the keys of the facts to keep: always, and for extent.load.
	read, load map[store.Key]bool
	// first and last are the lines of the steps that it spans. first is 0 if it began before the log.
	first, last int
}

func follow(log io.Reader, selects Selector, options Options) (*selection, error) {
	s := &selection{
		outlines: map[model.ID][]string{}, topics: map[store.Topic]bool{},
		read: map[store.Key]bool{}, load: map[store.Key]bool{},
	}
	open := map[model.ID]bool{}
	meet := func(step *LoggedStep, id model.ID, subject store.Key, opens bool) {
		if !s.has(id) && selects(step.Engine.Snapshot(), id, subject) {
			if len(s.operations) == 0 && opens {
				s.first = step.Line
			}
			s.operations, s.outlines[id] = append(s.operations, id), nil
			s.read[id.Key], s.read[subject], open[id] = true, true, true
		}
	}
	options.OnStep = func(step *LoggedStep) error {
		if step.review != nil {
			return nil // an excerpt holds only the machines' steps
		}
		for _, d := range step.Decisions {
			if meet(step, d.Operation, d.Subject.Key, d.Transition != nil && d.Transition.From == ""); s.has(d.Operation) {
				s.outlines[d.Operation] = append(s.outlines[d.Operation], outline(&d))
				open[d.Operation] = true
			}
		}
		if step.resumed {
			for _, op := range step.Engine.Operations() {
				meet(step, op.ID, op.Subject.Key, false)
			}
		}
		for id := range open {
			s.last = step.Line
			reads := step.Engine.Reads(id)
			if len(reads) == 0 {
				delete(open, id)
			}
			for _, topic := range reads {
				s.topics[topic] = true
			}
		}
		return nil
	}
	if _, err := Play(log, options); err != nil {
		return nil, err
	}
	if len(s.operations) == 0 {
		return nil, ErrNoOperation
	}
	return s, nil
}

func (s *selection) has(id model.ID) bool {
	_, selected := s.outlines[id]
	return selected
}

func (s *selection) decidesAs(decided map[model.ID][]string) bool {
	return !slices.ContainsFunc(s.operations, func(id model.ID) bool { return !slices.Equal(s.outlines[id], decided[id]) })
}

// findFacts marks each object of which any version touches a topic that was read.
func (s *selection) findFacts(log io.ReadSeeker) error {
	var topics []store.Topic
	consider := func(f store.Fact) {
		topics = store.Delta{After: f}.Topics(topics[:0])
		if slices.ContainsFunc(topics, func(t store.Topic) bool { return s.topics[t] }) {
			s.read[store.KeyOf(f)] = true
		} else if takesRoom(f) {
			s.load[store.KeyOf(f)] = true
		}
	}
	return s.reread(log, func(e entry) {
		if e.checkpoint != nil {
			for _, f := range e.checkpoint.facts {
				consider(f)
			}
		}
		if e.step != nil {
			for _, change := range e.step.Input.Changes {
				if change.Fact != nil {
					consider(change.Fact)
				}
			}
		}
	})
}

func takesRoom(f store.Fact) bool {
	switch f := f.(type) {
	case *store.Pod:
		return f.Occupies()
	case *store.Attachment, *store.Claim, *store.Volume:
		return true
	}
	return false
}

// reread goes through the log from its start to the selection's last step.
func (s *selection) reread(log io.ReadSeeker, visit func(entry)) error {
	if _, err := log.Seek(0, io.SeekStart); err != nil {
		return err
	}
	for e, err := range entries(log, nil) {
		if err != nil {
			return err
		}
		if visit(e); e.step != nil && e.step.Line >= s.last {
			return nil
		}
	}
	return errors.New("the log changed while it was being cut; work on a copy")
}
