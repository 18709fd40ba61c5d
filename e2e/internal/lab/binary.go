package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/berth/berth/e2e/internal/process"
)

// moduleRoot is the checkout that the test or demo runs in.
var moduleRoot = sync.OnceValues(func() (string, error) {
	goMod, err := output("go", "env", "GOMOD")
	return filepath.Dir(strings.TrimSpace(goMod)), err
})

// exitAtOnce keeps the race detector from sleeping for a second before each exit.
const exitAtOnce = "GORACE=atexit_sleep_ms=0"

var buildDir string

// Binary is BERTH_BIN, or else ./cmd/berth, built once; with the race detector if the caller has it.
var Binary = sync.OnceValues(func() (path string, err error) {
	if path := os.Getenv("BERTH_BIN"); path != "" {
		return path, nil
	}
	if buildDir, err = os.MkdirTemp("", "berth-bin-"); err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "berth")
	_, err = output("go", "build", RaceFlag(), "-ldflags=-w", "-o", path, "github.com/berth/berth/cmd/berth")
	return path, err
})

// RaceFlag makes the go command build as the caller was built, and so use what is already compiled.
func RaceFlag() string {
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	return fmt.Sprint("-race=", race)
}

// RemoveBinary deletes what Binary built.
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
	result, err := Run(l.t.Context(), l.Kubeconfig, args...)
	l.must(err)
	return result
}

// StartCommand is Command for one that the test interrupts or kills.
func (l *Lab) StartCommand(args ...string) *process.Process {
	l.t.Helper()
	binary, err := Binary()
	l.must(err)
	started, err := process.Start(filepath.Join(l.Dir, args[0]+".log"), []string{"KUBECONFIG=" + l.Kubeconfig, exitAtOnce}, binary, args...)
	l.must(err)
	l.t.Cleanup(started.Kill)
	return started
}

// Run runs a one-off command. Whatever its exit code, the error is nil if it started.
func Run(ctx context.Context, kubeconfig string, args ...string) (Result, error) {
	binary, err := Binary()
	if err != nil {
		return Result{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig, exitAtOnce)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		return Result{}, err
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, nil
}
