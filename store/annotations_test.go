package store_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth/berth/store"
)

const ledgerText = `{"v":1,"operations":{"rebuild/db-0":{"request":"uid","attempts":2,"at":7,"pod":"db-0","node":"n"}}}`

func TestParsePins(t *testing.T) {
	for text, want := range map[string]store.Pins{`{"db-0":"n"}`: {"db-0": "n"}, "{\r\n}": nil, `null`: nil} {
		pins, err := store.ParsePins(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, pins, text)
	}
	for _, text := range []string{`db-0=n`, `["db-0"]`, `{"db-0":"n","db-1":1}`, `{"db-0":"n"} {}`} {
		pins, err := store.ParsePins(text)
		require.ErrorContains(t, err, store.AnnotationPins, text)
		assert.Nil(t, pins, text)
	}
}

func TestTheLedgersStoredForm(t *testing.T) {
	ledger := store.ParseLedger("").With("rebuild/db-0", store.Entry{Request: "uid", Attempts: 2, At: 7, Pod: "db-0", Node: "n"})
	assert.JSONEq(t, ledgerText, ledger.Annotation())
	assert.Equal(t, ledger, store.ParseLedger(ledgerText))
}

func TestALedgerThatCannotBeTrustedIsUnreadable(t *testing.T) {
	assert.Equal(t, store.Ledger{}, store.ParseLedger(""))
	for _, text := range []string{`{`, `null`, `{}`, `{"v":2,"operations":{}}`, `{"v":1,"operations":{"a":{"attempts":"2"}}}`} {
		assert.Equal(t, store.Ledger{Unreadable: true}, store.ParseLedger(text), text)
	}
}

func TestAFullLedgerDropsItsOldestOtherEntry(t *testing.T) {
	var full store.Ledger
	for i := range 64 {
		full = full.With(fmt.Sprint(i), store.Entry{At: store.Seconds(100 + i)})
	}

	added := full.With("new", store.Entry{At: 1})
	assert.Len(t, added.Operations, 64)
	assert.Contains(t, added.Operations, "new")
	assert.NotContains(t, added.Operations, "0")
	assert.Contains(t, full.Operations, "0", "the receiver is not changed")
	assert.Contains(t, full.With("5", store.Entry{Attempts: 2}).Operations, "0", "an update drops nothing")
}

func TestLedgerOfAndWithoutLedger(t *testing.T) {
	l := store.ParseLedger(ledgerText)
	for _, f := range []store.Fact{
		&store.Addon{Ledger: l}, &store.Backup{Ledger: l}, &store.BackupRepo{Ledger: l},
		&store.Cluster{Ledger: l}, &store.Request{Ledger: l}, &store.Workload{Ledger: l},
	} {
		want := store.Blank(f.Kind())
		*f.Metadata(), *want.Metadata() = meta("x"), meta("x")
		assert.Equal(t, want, store.WithoutLedger(f))
		got, carries := store.LedgerOf(f)
		assert.True(t, carries, f.Kind())
		assert.Equal(t, l, got, f.Kind())
	}
	_, carries := store.LedgerOf(&store.Pod{})
	assert.False(t, carries)
}

func FuzzParsePins(f *testing.F) {
	for _, seed := range []string{`{"db-0":"n"}`, `{"a":null}`, `{}`, `[`, "{\"\xff\":\"\\u0000\"}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		pins, err := store.ParsePins(text)
		if err != nil {
			require.Nil(t, pins)
			return
		}
		written, err := json.Marshal(pins)
		require.NoError(t, err)
		again, err := store.ParsePins(string(written))
		require.NoError(t, err)
		require.Equal(t, pins, again)
	})
}

func FuzzParseLedger(f *testing.F) {
	for _, seed := range []string{ledgerText, ``, `{"v":1}`, `{"v":1,"operations":{"":null}}`, `{"v":1e9}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		ledger := store.ParseLedger(text)
		if ledger.Unreadable {
			require.Empty(t, ledger.Operations)
			return
		}
		counted := ledger.With("operation", store.Entry{Request: "uid", Attempts: 1})
		require.Equal(t, 1, counted.Operations["operation"].Attempts)
		require.Equal(t, counted, store.ParseLedger(counted.Annotation()))
	})
}
