// Package facttest holds what the tests of the packages beside it share.
package facttest

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/store"
)

// Secret stands wherever an object can hold one.
const Secret = "SECRET-MUST-NOT-LEAK"

// RequireReplayable checks that a fact survives the event log, and returns its record.
func RequireReplayable(t testing.TB, fact store.Fact) string {
	t.Helper()
	text, err := json.Marshal(fact)
	require.NoError(t, err)
	replayed := store.Blank(fact.Kind())
	require.NoError(t, json.Unmarshal(text, replayed))
	require.Equal(t, fact, replayed)
	return string(text)
}
