package fsm

import (
	"github.com/berth/berth/fsm/internal/admission"
	"github.com/berth/berth/fsm/internal/model"
	"github.com/berth/berth/store"
)

type (
	// Review is an object that the API server is about to store.
	Review = model.Review
	// Mutation is a change to an object under review.
	Mutation = model.Mutation
)

// Admit decides about an object at admission. Each decision is a notice; the change to make is the Mutation of the one
// whose class is Wrote. The decisions stand only if the snapshot holds the live answer to each of the reads:
// if it does not, lay those over it and ask again.
func Admit(settings Settings, snap *store.Snapshot, review Review) ([]Decision, []Read) {
	return admission.Decide(settings, snap, review, machines)
}
