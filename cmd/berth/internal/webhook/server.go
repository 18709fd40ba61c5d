package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// Certificate is the pair tls.crt and tls.key in a folder. It reads them at each handshake, which is rare: the API
// server keeps its connection.
type Certificate struct {
	Folder string
	Log    *slog.Logger

	mu        sync.Mutex
	cert, key []byte
	last      *tls.Certificate
	complaint string
}

// Load returns the pair that the folder holds. If that cannot be used, as while a Secret is half updated, it returns
// the last one that could, and an error only if there was none.
func (c *Certificate) Load() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.reload()
	switch {
	case err == nil:
		c.complaint = ""
	case c.last == nil:
		return nil, fmt.Errorf("--webhook-cert-dir: %w", err)
	case err.Error() != c.complaint:
		c.complaint = err.Error()
		c.Log.Warn("the webhook keeps its last certificate", "error", err)
	}
	return c.last, nil
}

func (c *Certificate) reload() error {
	cert, certErr := os.ReadFile(filepath.Join(c.Folder, "tls.crt"))
	key, keyErr := os.ReadFile(filepath.Join(c.Folder, "tls.key"))
	if err := errors.Join(certErr, keyErr); err != nil {
		return err
	}
	if c.last != nil && bytes.Equal(cert, c.cert) && bytes.Equal(key, c.key) {
		return nil
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err == nil {
		c.cert, c.key, c.last = cert, key, &pair
	}
	return err
}

// Expiry is when the certificate ends, in Unix seconds; 0 if there is none.
func (c *Certificate) Expiry() float64 {
	if pair, err := c.Load(); err == nil {
		return float64(pair.Leaf.NotAfter.Unix())
	}
	return 0
}

// Serve answers reviews on a listener, at any path, until stop is called, which lets those under way finish.
func Serve(listener net.Listener, certificate *Certificate, handler http.Handler, log *slog.Logger) (stop func()) {
	mux := http.NewServeMux()
	mux.Handle("POST /", handler)
	server := &http.Server{
		Handler: mux, ReadTimeout: 5 * time.Second, WriteTimeout: longestTimeout, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		TLSConfig: &tls.Config{
			MinVersion:     tls.VersionTLS12,
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate.Load() },
		},
	}
	go func() {
		if err := server.ServeTLS(listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped serving the webhook", "error", err)
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), usualTimeout)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
	}
}
