// Package version says which build of berth is running.
package version

import "runtime/debug"

// stamped is set by the linker in the builds of deploy/package.
var stamped string

// String returns the version as one word, which also suits a User-Agent and a metric's label.
func String() string {
	info, _ := debug.ReadBuildInfo()
	return choose(stamped, info)
}

func choose(stamped string, info *debug.BuildInfo) string {
	switch {
	case stamped != "":
		return stamped
	case info == nil:
		return "unknown"
	case info.Main.Version != "" && info.Main.Version != "(devel)":
		// In a clone, Go derives this from the tag or else the commit, and marks uncommitted changes.
		return info.Main.Version
	}
	return revision(info.Settings)
}

// revision covers a build that Go traced to a commit but gave no module version.
func revision(settings []debug.BuildSetting) string {
	var commit, dirty string
	for _, setting := range settings {
		switch {
		case setting.Key == "vcs.revision":
			commit = setting.Value[:min(len(setting.Value), 12)]
		case setting.Key == "vcs.modified" && setting.Value == "true":
			dirty = "+dirty"
		}
	}
	if commit == "" {
		return "unknown"
	}
	return commit + dirty
}
