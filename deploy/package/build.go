package main

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/berth/berth/internal/version"
)

const (
	berthPackage   = "github.com/berth/berth/cmd/berth"
	versionPackage = "github.com/berth/berth/internal/version"
)

var (
	// mainPackage is the program that is packed. Tests put a small one in its place.
	mainPackage = berthPackage

	supportedPlatforms = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"}

	// A version ends up in linker flags, file names and a User-Agent.
	plainVersion = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z.+_-]{0,99}$`)
)

// binary is a static build of berth.
type binary struct {
	content []byte
	// version is what `berth version` prints.
	version  string
	revision string
	// committed dates everything in a package, so that the same commit gives the same bytes.
	committed time.Time
}

func checkPlatform(platform string) error {
	if !slices.Contains(supportedPlatforms, platform) {
		return fmt.Errorf("platform %q is not one of %s", platform, strings.Join(supportedPlatforms, ", "))
	}
	return nil
}

func build(ctx context.Context, platform, stamp string) (*binary, error) {
	if err := checkPlatform(platform); err != nil {
		return nil, err
	}
	if stamp != "" && !plainVersion.MatchString(stamp) {
		return nil, fmt.Errorf("version %q must be up to 100 letters, digits and .+_- and start with a letter or digit", stamp)
	}
	dir, err := os.MkdirTemp("", "berth-package-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)

	path := filepath.Join(dir, "berth")
	goos, goarch, _ := strings.Cut(platform, "/")
	args := []string{"build", "-trimpath", "-ldflags=-s -w -X " + versionPackage + ".stamped=" + stamp, "-o", path}
	if stamp == "" {
		args = append(args, "-buildvcs=auto") // GOFLAGS may have it off.
	}
	cmd := exec.CommandContext(ctx, "go", append(args, mainPackage)...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch)
	if output, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build for %s: %w\n%s", platform, err, output)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return describe(content, stamp)
}

func describe(content []byte, stamped string) (*binary, error) {
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	built := &binary{content: content, version: cmp.Or(stamped, version.Of(info)), committed: time.Unix(0, 0).UTC()}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "vcs.revision":
			built.revision = setting.Value
		case "vcs.time":
			if built.committed, err = time.Parse(time.RFC3339, setting.Value); err != nil {
				return nil, err
			}
		}
	}
	return built, nil
}

// readSource reads a file at the root of the module, wherever in it the command was started.
func readSource(ctx context.Context, name string) ([]byte, error) {
	goMod, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return nil, fmt.Errorf("go env GOMOD: %w", err)
	}
	return os.ReadFile(filepath.Join(filepath.Dir(strings.TrimSpace(string(goMod))), name))
}
