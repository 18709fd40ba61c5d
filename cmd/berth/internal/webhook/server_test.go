package webhook

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// newPair returns the files of a certificate for loopback, and a client that trusts it alone.
func newPair(t *testing.T, ends time.Time) (files map[string][]byte, client *http.Client) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: ends}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	files = map[string][]byte{
		"tls.crt": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}),
		"tls.key": pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}),
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(files["tls.crt"])
	return files, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}, DisableKeepAlives: true}}
}

func TestTheCertificateIsReloaded(t *testing.T) {
	quiet := slog.New(slog.DiscardHandler)
	certificate := &Certificate{Folder: t.TempDir(), Log: quiet}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer Serve(listener, certificate, newHarness(t), quiet)()
	reaches := func(client *http.Client) bool {
		response, err := client.Post("https://"+listener.Addr().String()+"/admit", "application/json", strings.NewReader(reviewOf(pod)))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	write := func(files map[string][]byte, name string) {
		require.NoError(t, os.WriteFile(filepath.Join(certificate.Folder, name), files[name], 0o600))
	}
	soon, late := time.Now().Add(time.Hour), time.Now().Add(2*time.Hour)
	first, trustsFirst := newPair(t, soon)
	second, trustsSecond := newPair(t, late)

	_, err = certificate.Load()
	require.ErrorContains(t, err, "--webhook-cert-dir")
	assert.False(t, reaches(trustsFirst))
	assert.Zero(t, certificate.Expiry())

	write(first, "tls.crt")
	write(first, "tls.key")
	assert.True(t, reaches(trustsFirst))
	assert.False(t, reaches(trustsSecond))

	write(second, "tls.crt")
	assert.True(t, reaches(trustsFirst), "half of a new pair")
	assert.EqualValues(t, soon.Unix(), certificate.Expiry())

	write(second, "tls.key")
	assert.True(t, reaches(trustsSecond))
	assert.False(t, reaches(trustsFirst))
	assert.EqualValues(t, late.Unix(), certificate.Expiry())

	require.NoError(t, os.RemoveAll(certificate.Folder))
	assert.True(t, reaches(trustsSecond), "the Secret has gone")
}
