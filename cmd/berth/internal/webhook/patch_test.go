package webhook

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/berth/berth/fsm/model"
	"github.com/berth/berth/store"
)

// record has a field that this release does not know.
const record = `{"v":1,"component":"a-db","pod":"a-db-1","way":"Replace","later":7}`

func clusterWith(annotations, part string) string {
	return fmt.Sprintf(`{"apiVersion":"apps.kubeblocks.io/v1","kind":"Cluster","metadata":{"name":"a","annotations":%s},
		"spec":{"componentSpecs":[{"name":"db",%s}]}}`, annotations, part)
}

func updateOf(stored string) []string {
	return []string{`"operation":"UPDATE"`, `"oldObject":` + stored}
}

func TestSeveralChangesToAClusterMakeOnePatch(t *testing.T) {
	move, _ := store.ParseMove(record)
	h := newHarness(t,
		changing(model.Mutation{Edits: []model.Edit{{Path: "/spec/componentSpecs/0/componentDef", To: "new"}}}),
		changing(model.Mutation{Move: move, Sizes: []model.Resize{
			{Path: "/spec/componentSpecs/0", Size: store.Size{Replicas: 3, Offline: []string{"a-db-1"}}},
		}}))
	stored := clusterWith(fmt.Sprintf(`{"berth/move":%q}`, record), `"replicas":3`)
	annotations := fmt.Sprintf(`{"berth/move":%q,"berth/renamed":%q}`, record, encode(model.Renamed{}))
	assert.JSONEq(t, clusterWith(annotations, `"componentDef":"new","replicas":3,"offlineInstances":["a-db-1"]`),
		h.patched(clusterWith("null", `"componentDef":"old"`), updateOf(stored)...))
}

func TestAMoverGetsItsRecordBackWholeAndNoWarning(t *testing.T) {
	move, _ := store.ParseMove(record)
	move.Kept = true
	h := newHarness(t, changing(model.Mutation{Move: move}))
	begun, update := clusterWith(fmt.Sprintf(`{"berth/move":%q}`, record), `"replicas":2`), updateOf(clusterWith("null", `"replicas":2`))
	patched := h.patched(begun, update...)
	assert.Contains(t, patched, `\"kept\":true`)
	assert.Contains(t, patched, `\"later\":7`)
	assert.Empty(t, h.review(begun, update...).Warnings)
}
