// Package process runs helper programs that cannot outlive the test or demo that started them.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Process is a running program whose output goes to a file.
type Process struct {
	LogPath string

	cmd  *exec.Cmd
	done chan struct{}
}

// Start runs a program with env added to the environment, and appends its output to logPath.
func Start(logPath string, env []string, program string, args ...string) (*Process, error) {
	cmd := exec.Command(program, args...)
	cmd.Env = append(os.Environ(), env...)
	return StartCommand(logPath, cmd)
}

// StartCommand is Start for a command with an environment, a folder or a user of its own.
func StartCommand(logPath string, cmd *exec.Cmd) (*Process, error) {
	log, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd.Stdout, cmd.Stderr = log, log
	// A group of its own keeps Ctrl-C from stopping the programs in the wrong order.
	cmd.SysProcAttr = cmp.Or(cmd.SysProcAttr, new(syscall.SysProcAttr))
	cmd.SysProcAttr.Setpgid = true
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start %s: %w", cmd.Args[0], err)
	}
	dismiss, err := watchdog(cmd.Process.Pid)
	if err != nil {
		return nil, errors.Join(err, cmd.Process.Kill())
	}
	p := &Process{LogPath: logPath, cmd: cmd, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ExitCode reports the outcome.
		dismiss()
		close(p.done)
	}()
	return p, nil
}

// watchdog kills pid once our end of a pipe closes, which the kernel sees to however we die.
// Unlike a parent-death signal, this also works on macOS.
func watchdog(pid int) (dismiss func(), err error) {
	cmd := exec.Command("/bin/sh", "-c", `read -r _ || kill -KILL "$0"`, strconv.Itoa(pid))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start watchdog: %w", err)
	}
	return func() {
		_, _ = io.WriteString(pipe, "\n")
		_ = cmd.Wait()
	}, nil
}

// PID is the process ID.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done is closed once the program has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Exited reports whether the program has exited.
func (p *Process) Exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ExitedWith reports whether the program has exited with a code. A nil Process never ran.
func (p *Process) ExitedWith(code int) bool { return p != nil && p.Exited() && p.ExitCode() == code }

// ExitCode waits for the program to exit. It is -1 after a fatal signal.
func (p *Process) ExitCode() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// Signal does nothing if the program has exited.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL and waits. A nil Process is already dead.
func (p *Process) Kill() {
	if p == nil {
		return
	}
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Terminate sends SIGTERM, then SIGKILL after grace, and returns the exit code.
func (p *Process) Terminate(grace time.Duration) int {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.Kill()
	}
	return p.ExitCode()
}

// Log is everything that the program has printed.
func (p *Process) Log() string {
	data, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Tail is the last n lines of Log.
func (p *Process) Tail(n int) string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

var handedOut sync.Map

// FreePort finds an unused loopback port. It stays below the ephemeral range, where
// an outgoing connection could take the port before the program listens on it.
func FreePort() (int, error) {
	var err error
	for range 200 {
		port := 12000 + rand.IntN(20000)
		if _, taken := handedOut.LoadOrStore(port, true); taken {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", Loopback(port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, fmt.Errorf("no free loopback port: %w", err)
}

// Loopback is the address of a port on 127.0.0.1.
func Loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
