package version

import (
	"os"
	"regexp"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABuildNamesItsReleaseAndItsCommit(t *testing.T) {
	built := func(module string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: module}, Settings: settings}
	}
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}
	modified := func(value string) debug.BuildSetting { return debug.BuildSetting{Key: "vcs.modified", Value: value} }
	const release, pseudo = "v" + Release, "v0.0.0-20260101000000-0123456789ab"

	for name, tc := range map[string]struct {
		info *debug.BuildInfo
		want string
	}{
		"the tag":                 {built(release, commit, modified("false")), release},
		"the tag, with changes":   {built(release+"+dirty", modified("true"), commit), release + "+0123456789ab.dirty"},
		"another commit":          {built(pseudo, commit, modified("false")), release + "+0123456789ab"},
		"sources with no history": {built("(devel)"), release},
		"no build information":    {nil, release},
	} {
		assert.Equal(t, tc.want, Of(tc.info), name)
	}
}

func TestTheChartAndTheChangelogAreOfThisRelease(t *testing.T) {
	first := func(file, pattern string) string {
		text, err := os.ReadFile("../../" + file)
		require.NoError(t, err)
		found := regexp.MustCompile("(?m)" + pattern).FindSubmatch(text)
		require.NotNil(t, found, "%s in %s", pattern, file)
		return string(found[1])
	}
	assert.Equal(t, Release, first("deploy/helm/berth/Chart.yaml", `^version: (.*)`))
	assert.Equal(t, Release, first("deploy/helm/berth/Chart.yaml", `^appVersion: "(.*)"`))
	assert.Equal(t, Release, first("CHANGELOG.md", `^## (\d.*)`))
}
