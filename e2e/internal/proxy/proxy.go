// Package proxy stands between a client and the local API server. It records every request and can inject faults.
package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
)

// Hook sees each request, on that request's goroutine, and may block.
// It returns Pass, Drop, or an HTTP status to answer with.
type Hook func(Request) int

const (
	// Pass lets the request or its answer through.
	Pass = 0
	// Drop breaks off with no answer.
	Drop = -1
)

// Proxy listens on loopback, with TLS. It adds no credentials: the client's own go through.
type Proxy struct {
	server    *httptest.Server
	upstream  *url.URL
	transport http.RoundTripper

	mu            sync.Mutex
	requests      []*Request
	before, after []*Hook
	watches       map[*Request]context.CancelFunc
}

// Start forwards to the server of a configuration.
func Start(config *rest.Config) (*Proxy, error) {
	upstream, urlErr := url.Parse(config.Host)
	transport, transportErr := rest.TransportFor(rest.AnonymousClientConfig(config))
	if err := errors.Join(urlErr, transportErr); err != nil {
		return nil, err
	}
	p := &Proxy{upstream: upstream, transport: transport, watches: map[*Request]context.CancelFunc{}}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.StartTLS()
	return p, nil
}

// Config reaches the API server through the proxy, with a token.
func (p *Proxy) Config(token string) *rest.Config {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	return &rest.Config{Host: p.server.URL, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAData: ca}}
}

// Close waits for running hooks.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}

// Before adds a hook that runs before the server sees a request. Unless it passes, the server never does.
func (p *Proxy) Before(hook Hook) (remove func()) { return p.add(&p.before, &hook) }

// After adds a hook that runs when the server has acted and the client does not know yet.
func (p *Proxy) After(hook Hook) (remove func()) { return p.add(&p.after, &hook) }

func (p *Proxy) add(hooks *[]*Hook, hook *Hook) (remove func()) {
	p.locked(func() { *hooks = append(*hooks, hook) })
	return func() {
		p.locked(func() { *hooks = slices.DeleteFunc(*hooks, func(h *Hook) bool { return h == hook }) })
	}
}

// DropWatches breaks every open watch. To expire them too, answer the next ones with 410 from a hook.
func (p *Proxy) DropWatches() {
	p.locked(func() {
		for _, cancel := range p.watches {
			cancel()
		}
	})
}

// Requests lists, in order of arrival, the requests that match.
func (p *Proxy) Requests(match func(Request) bool) []Request {
	var requests []Request
	p.locked(func() {
		for _, request := range p.requests {
			if match(*request) {
				requests = append(requests, *request)
			}
		}
	})
	return requests
}

func (p *Proxy) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *Proxy) ask(list *[]*Hook, request *Request) int {
	var hooks []*Hook
	p.locked(func() { hooks = slices.Clone(*list) })
	for _, hook := range hooks {
		if answer := (*hook)(*request); answer != Pass {
			return answer
		}
	}
	return Pass
}

var errInjected = errors.New("a hook replaced the answer")

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := new(parse(r, body))
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	p.locked(func() {
		p.requests = append(p.requests, request)
		if request.Verb == "watch" {
			p.watches[request] = cancel
		}
	})
	defer p.locked(func() { delete(p.watches, request) })

	if answer := p.ask(&p.before, request); answer != Pass {
		p.locked(func() { request.Status, request.Injected = max(answer, 0), true })
		inject(w, r, request, answer)
		return
	}
	answer := Drop // What the client gets if the server is down.
	forward := httputil.ReverseProxy{
		Rewrite:       func(out *httputil.ProxyRequest) { out.SetURL(p.upstream) },
		Transport:     p.transport,
		FlushInterval: -1,
		ErrorLog:      p.server.Config.ErrorLog,
		ErrorHandler:  func(w http.ResponseWriter, r *http.Request, _ error) { inject(w, r, request, answer) },
		ModifyResponse: func(response *http.Response) error {
			p.locked(func() { request.Status = response.StatusCode })
			if answer = p.ask(&p.after, request); answer != Pass {
				return errInjected
			}
			return nil
		},
	}
	forward.ServeHTTP(w, r.WithContext(ctx))
}

func inject(w http.ResponseWriter, r *http.Request, request *Request, answer int) {
	if answer == Drop {
		panic(http.ErrAbortHandler)
	}
	status := apierrors.NewGenericServerResponse(answer, r.Method, request.Resource.GroupResource(), request.Name, "injected", 0,
		false).ErrStatus
	status.APIVersion, status.Kind = "v1", "Status"
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer)
	_ = json.NewEncoder(w).Encode(status)
}
