package manifest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzReplace wants a text refused, or else written back with one string changed and every other value as it was.
func FuzzReplace(f *testing.F) {
	for _, text := range []string{
		head + "a: old # note\n", "\ufeff" + head + "b: &x old\r\na: *x\r\n---\r\n" + head, head + "a: |-\n  old\n", head + "a: 'old'\n...\n",
		`{"apiVersion":"v1","kind":"A","a":"old"} {"apiVersion":"v1","kind":"List","items":[{"apiVersion":"v1","kind":"A","a":"old"}]}`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		before, err := parse("input", bytes.NewReader(text))
		if err != nil {
			return
		}
		var want []map[string]any
		for _, object := range before.Objects {
			fields := object.DeepCopy().Object
			if fields["a"] == "old" {
				object.Replace("/a", "old", "new")
				fields["a"] = "new"
			}
			want = append(want, fields)
		}
		var written bytes.Buffer
		if Write(&written, []*File{before}) != nil {
			require.Empty(t, written.Bytes())
			return
		}
		after, err := parse("output", &written)
		require.NoError(t, err)
		var got []map[string]any
		for _, object := range after.Objects {
			got = append(got, object.Object)
		}
		require.Equal(t, want, got)
	})
}
