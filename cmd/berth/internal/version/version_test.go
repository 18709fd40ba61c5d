package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestChoose(t *testing.T) {
	built := func(module string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: module}, Settings: settings}
	}
	commit := debug.BuildSetting{Key: "vcs.revision", Value: "0123456789abcdef0123456789abcdef01234567"}
	modified := func(value string) debug.BuildSetting { return debug.BuildSetting{Key: "vcs.modified", Value: value} }
	const pseudo = "v0.0.0-20260101000000-0123456789ab"

	for name, tc := range map[string]struct {
		stamped string
		info    *debug.BuildInfo
		want    string
	}{
		"a package":                   {"v1.2.3", built(pseudo, commit), "v1.2.3"},
		"installed from a tag":        {"", built("v1.2.3", commit), "v1.2.3"},
		"installed from a commit":     {"", built(pseudo, commit), pseudo},
		"only a commit":               {"", built("(devel)", commit, modified("false")), "0123456789ab"},
		"only a commit, with changes": {"", built("(devel)", modified("true"), commit), "0123456789ab+dirty"},
		"sources with no history":     {"", built("(devel)"), "unknown"},
		"no build information":        {"", nil, "unknown"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, choose(tc.stamped, tc.info)) })
	}
}
