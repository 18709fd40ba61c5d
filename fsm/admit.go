package fsm

import (
	"github.com/berth/berth/fsm/internal/admission"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// Admit decides about an object at admission. Each decision is a notice; the change to make is the Mutation of the one
// whose class is Wrote. The decisions stand only if the snapshot holds the live answer to each of the reads:
// if it does not, lay those over it and ask again.
func Admit(settings model.Settings, snap *store.Snapshot, review model.Review) ([]model.Decision, []model.Read) {
	return admission.Decide(settings, snap, review, machines)
}
