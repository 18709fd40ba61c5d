package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// moduleRoot is the checkout that the test or demo runs in.
var moduleRoot = sync.OnceValues(func() (string, error) {
	goMod, err := output("go", "env", "GOMOD")
	return filepath.Dir(strings.TrimSpace(goMod)), err
})

var buildDir string

// Binary is BERTH_BIN, or else ./cmd/berth, built once; with the race detector if the caller has it.
var Binary = sync.OnceValues(func() (path string, err error) {
	if path := os.Getenv("BERTH_BIN"); path != "" {
		return path, nil
	}
	if buildDir, err = os.MkdirTemp("", "berth-bin-"); err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path = filepath.Join(buildDir, "berth")
	_, err = output("go", "build", fmt.Sprint("-race=", race), "-o", path, "github.com/berth/berth/cmd/berth")
	return path, err
})

// RemoveBinary deletes what Binary built. Call it from TestMain.
func RemoveBinary() { _ = os.RemoveAll(buildDir) }

func output(program string, args ...string) (string, error) {
	out, err := exec.Command(program, args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, exit.Stderr)
	}
	return string(out), err
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	ExitCode       int
}

// Command runs a one-off command such as `berth explain` against the lab, as an administrator.
func (l *Lab) Command(args ...string) Result {
	l.t.Helper()
	binary, err := Binary()
	l.must(err)
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(l.t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+l.Kubeconfig)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		l.must(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}
