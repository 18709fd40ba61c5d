package helm_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/berth/berth/fsm"
)

var update = flag.Bool("update", false, "copy berth's scripts into the chart")

// The write policy allows the scripts in this folder, and no other command.
func TestTheChartsScriptsAreCurrent(t *testing.T) {
	const folder = "berth/files/programs"
	if *update {
		require.NoError(t, os.RemoveAll(folder))
		require.NoError(t, os.Mkdir(folder, 0o755))
		for name, text := range fsm.Programs() {
			require.NoError(t, os.WriteFile(filepath.Join(folder, name+".sh"), []byte(text), 0o644))
		}
	}
	files, err := os.ReadDir(folder)
	require.NoError(t, err)
	copied := map[string]string{}
	for _, file := range files {
		text, err := os.ReadFile(filepath.Join(folder, file.Name()))
		require.NoError(t, err)
		copied[strings.TrimSuffix(file.Name(), ".sh")] = string(text)
	}
	require.Equal(t, fsm.Programs(), copied, "run `make docs`")
}
