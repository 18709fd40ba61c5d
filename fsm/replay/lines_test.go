package replay

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/store"
)

// encoding/json writes the log, and the first release read it with that.
func FuzzDecodeAgreesWithTheStandardLibrary(f *testing.F) {
	released, err := os.ReadFile("testdata/format-1.jsonl")
	require.NoError(f, err)
	for line := range bytes.Lines(append(released, installLog(f)...)) {
		f.Add(line)
	}
	f.Add([]byte(`{"Type":"delete","kind":"Pod","name":"first","name":"last","unknown":[1]}`))
	f.Add([]byte("{\"type\":\"delete\",\"kind\":\"Pod\",\"name\":\"not UTF-8: \xff\",\"fact\":null}"))
	f.Fuzz(func(t *testing.T, line []byte) {
		got, err := decode(line)
		want := &record{Fact: store.Blank(kindOf(line))}
		if json.Unmarshal(line, want) != nil {
			require.Error(t, err)
			return
		}
		if err != nil {
			require.NotRegexp(t, "^(not a record|the field)", err.Error())
			return
		}
		require.Equal(t, want, got)
	})
}
