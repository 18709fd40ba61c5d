// Package version says which build of berth is running.
package version

import "runtime/debug"

// Release is the version of these sources. The chart and CHANGELOG.md have the same.
const Release = "0.2.0"

// stamped is set by the linker in a build of deploy/package that was given a version.
var stamped string

// String returns the version as one word, which also suits a User-Agent and a metric's label.
func String() string {
	if stamped != "" {
		return stamped
	}
	info, _ := debug.ReadBuildInfo()
	return Of(info)
}

// Of returns the release and, unless the build is of the release's own tag, the commit that Go has traced it to.
func Of(info *debug.BuildInfo) string {
	const release = "v" + Release
	if info == nil || info.Main.Version == release {
		return release
	}
	var commit, dirty string
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = "+" + setting.Value[:min(len(setting.Value), 12)]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = ".dirty"
		}
	}
	return release + commit + dirty
}
