package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const head = "apiVersion: v1\nkind: Thing\n"

// renamed replaces "old" at some pointers of a text's last object.
func renamed(t *testing.T, text, to string, pointers ...string) (string, error) {
	t.Helper()
	files, err := Read([]string{"-"}, false, strings.NewReader(text))
	require.NoError(t, err)
	for _, pointer := range pointers {
		files[0].Objects[len(files[0].Objects)-1].Replace(pointer, "old", to)
	}
	var out strings.Builder
	err = Write(&out, files)
	return out.String(), err
}

func TestOnlyTheStringChanges(t *testing.T) {
	// In each text, @ marks what is replaced.
	for name, test := range map[string]struct {
		text     string
		pointers []string
	}{
		"comments and layout": {"# old\n---\n" + head + "a: old\n--- # two\n" + head + "\nz:   old\na:\n    x/y:   @  # old\n",
			[]string{"/a/x~1y"}},
		"quotes":          {head + "a: ['@', \"@\", old]\n", []string{"/a/0", "/a/1"}},
		"wide characters": {head + "a: {é😀: old, b: @}", []string{"/a/b"}},
		"CRLF":            {strings.ReplaceAll(head+"---\n"+head+"# old\na: @\n", "\n", "\r\n"), []string{"/a"}},
		"CR":              {strings.ReplaceAll(head+"---\n"+head+"# old\na: @\n", "\n", "\r"), []string{"/a"}},
		"an anchor":       {head + "a: &old {b: &older @}\nc: *old\nd: {<<: *old, e: old}\n", []string{"/a/b", "/c/b", "/d/b"}},
		"a block":         {head + "a: |-\n  @\n", []string{"/a"}},
		"an item of a list": {"apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1, kind: A, a: old}\n- {apiVersion: v1, kind: A, a: @}\n",
			[]string{"/a"}},
		"JSON": {`{"apiVersion": "v1", "kind": "A", "a": "old"}` + "\n" + `{"apiVersion": "v1", "kind": "A",` + "\n\t" +
			`"z": "\ud83d\ude00", "a": [ "old", {"b" : "@"} ]}`, []string{"/a/1/b"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := renamed(t, strings.ReplaceAll(test.text, "@", "old"), "newer", test.pointers...)
			require.NoError(t, err)
			assert.Equal(t, strings.ReplaceAll(test.text, "@", "newer"), got)
		})
	}
}

func TestANameStaysText(t *testing.T) {
	for _, name := range []string{"2024", "no", "1e3", "x\nkind: Secret"} {
		got, err := renamed(t, head+"a: old\n", name, "/a")
		require.NoError(t, err)
		assert.Equal(t, head+"a: "+quoted(name)+"\n", got)
	}
}

func TestAnAnchorThatIsSharedWithSomethingElse(t *testing.T) {
	const text = head + "source: &name old\nselector: *name\n"
	got, err := renamed(t, text, "new", "/selector")
	require.NoError(t, err)
	assert.Equal(t, head+"source: &name old\nselector: new\n", got)

	got, err = renamed(t, text, "new", "/source")
	require.ErrorIs(t, err, errNotAlone)
	assert.Empty(t, got)
}

func TestEncodings(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(head + "a: old\n")
	require.NoError(t, err)
	for _, text := range []string{wide, "\ufeff" + head + "a: old\n"} {
		got, err := renamed(t, text, "new", "/a")
		require.NoError(t, err)
		assert.Equal(t, head+"a: new\n", got)
	}
}

func TestErrorsNameTheLineAndQuoteNothing(t *testing.T) {
	for text, wanted := range map[string]string{
		head + "---\n" + head + "a: b: SECRET\n":            "standard input: line 6: not valid YAML or JSON: mapping values are not allowed",
		head + "a: *SECRET\n":                               "an anchor",
		head + "---\nSECRET\n":                              "line 4: this is not a Kubernetes object",
		head + "a: " + strings.Repeat("[", 20_000):          "exceeded max depth",
		head + "# " + strings.Repeat("x", maxFileSize):      "larger than 16 MiB",
		`{"apiVersion": "v1", "kind": "A", "a": ["SECRET",`: "not valid YAML or JSON",
	} {
		_, err := Read([]string{"-"}, false, strings.NewReader(text))
		require.ErrorContains(t, err, wanted)
		assert.NotContains(t, err.Error(), "SECRET")
	}
}

func TestFolders(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(folder, "below"), 0o700))
	const asJSON = `{"apiVersion": "v1", "kind": "A"}`
	for name, text := range map[string]string{"a.yaml": head + "a: 1", "b.json": asJSON, "notes.txt": "x", "._a.yaml": "\x00",
		"below/c.yml": head} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	files, err := Read([]string{folder}, false, nil)
	require.NoError(t, err)
	var out strings.Builder
	require.NoError(t, Write(&out, files))
	assert.Equal(t, head+"a: 1\n---\n"+asJSON, out.String())

	files, err = Read([]string{folder}, true, nil)
	require.NoError(t, err)
	assert.Len(t, files, 3)
}
