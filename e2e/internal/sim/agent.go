package sim

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/berth/berth/e2e/internal/kb"
)

// ServeAgent answers for the kbagent of every pod that starts from now on: each lifecycle action succeeds, and none runs.
// A switchover is passed on, with the name and the namespace of its candidate.
func (m *Machines) ServeAgent(switchOver func(namespace, candidate string)) (stop func(), err error) {
	listener, ip, err := listenAsAgent()
	if err != nil {
		return nil, err
	}
	succeed := func(w http.ResponseWriter, r *http.Request) {
		var action struct{ Parameters map[string]string }
		_ = json.NewDecoder(r.Body).Decode(&action) // Only a switchover's parameters matter.
		if parts := strings.Split(action.Parameters["KB_SWITCHOVER_CANDIDATE_FQDN"], "."); len(parts) > 2 {
			switchOver(parts[2], parts[0])
		}
		_, _ = io.WriteString(w, "{}")
	}
	server := &http.Server{Handler: http.HandlerFunc(succeed), ReadHeaderTimeout: time.Minute}
	go func() { _ = server.Serve(listener) }()
	m.change(func() { m.podIP = ip.String() })
	return func() { _ = server.Close() }, nil
}

// listenAsAgent takes a loopback address that no other lab has, since the port is fixed.
func listenAsAgent() (listener net.Listener, ip netip.Addr, err error) {
	for last := range byte(254) {
		ip = netip.AddrFrom4([4]byte{127, 1, 0, last + 1})
		if listener, err = net.Listen("tcp", netip.AddrPortFrom(ip, kb.AgentPort).String()); err == nil {
			return listener, ip, nil
		}
	}
	return nil, ip, fmt.Errorf("no address in 127.1.0.0/24 is free for kbagent: %w", err)
}

func (m *Machines) address() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.podIP
}
