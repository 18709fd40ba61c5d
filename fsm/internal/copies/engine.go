// Package copies decides what counts as a copy of a database's data: a replica that the database engine, asked just now,
// shows to hold what its primary had acknowledged. Ready and a role label show neither. Each engine has a file that says
// how to recognise it, what to ask it, how to read the answer, and how its replicas can be moved.
package copies

import (
	"slices"
	"time"

	"github.com/berth/berth/fsm/internal/wording"
	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// DatabaseEngine is one row of the table of database engines.
type DatabaseEngine struct {
	Name string
	// kinds are the values of serviceKind that its definitions have, in lower case.
	kinds []string
	// Refusal says why berth moves none of its replicas, and what a person can do. All the rest is then empty.
	Refusal model.Phrase

	// container is where its programs run. A definition of the same kind with another is built otherwise.
	container string
	question  string
	read      func(output string) model.Answer
	// lagsBy is what Position counts.
	lagsBy wording.LagUnit
	// setPriority takes barred, or the Priority of an answer. An engine without it never promotes a replica that is no copy.
	setPriority, barred string
	// handOver returns the program that passes the primary's role on without losing an acknowledged write.
	handOver func(g Group, from, to Replica) (program string, args []string)
	// PicksSuccessor is whether a handover goes to any replica that is not barred.
	PicksSuccessor bool
	// watchedBy is the engine of the component that elects its primary, if there is one.
	watchedBy *DatabaseEngine
	// Votes is whether it serves only while a majority of its replicas does.
	Votes bool
	// admit and expel are set where KubeBlocks does not keep the engine's list of members right.
	admit func(*Standing, Newcomer) (next *model.Write, enrolled bool)
	expel func(member model.Watched) (program string, args []string)

	// InPlace says why and how its replicas are rebuilt in place, if they are. NoSpare is whether it must not be scaled at all.
	InPlace model.Phrase
	NoSpare bool
	// FailsAtFirst is whether a rebuilt pod cannot start until it has been admitted, so that its request may fail.
	FailsAtFirst bool
	// BackupMethod is set if an empty replica must start from a Backup of that method.
	BackupMethod  string
	catchesUpFrom func(primary model.Answer, backup *store.Backup, lag time.Duration) bool
	// savesFirst is whether a first copy begins with the primary saving its keys, which its answer then counts.
	savesFirst bool
	// StartsAsPrimary is whether an empty replica may run beside the primary as a second one.
	StartsAsPrimary bool
}

var table = []*DatabaseEngine{redis, sentinel, postgreSQL, etcd, mongoDB, mySQL, redisCluster}

// engineOf returns the row for a definition. One that berth does not know gets a refusal.
func engineOf(definition *store.ComponentDefinition) *DatabaseEngine {
	for _, engine := range table {
		fits := engine.container == "" || definition.MainContainer == "" || definition.MainContainer == engine.container
		if slices.Contains(engine.kinds, definition.ServiceKind) && fits {
			return engine
		}
	}
	switch why := unasked[definition.ServiceKind]; {
	case definition.ReadyHoldsData && why != nil:
		return vouchedInPlace
	case definition.ReadyHoldsData:
		return vouchedFor
	case why != nil:
		return &DatabaseEngine{Refusal: why}
	}
	return &DatabaseEngine{Refusal: wording.EngineNotKnown{Definition: definition}}
}

// Asked reports whether the engine itself is asked, and not taken at its owner's word.
func (e *DatabaseEngine) Asked() bool { return e.question != "" }
