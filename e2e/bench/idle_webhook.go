package main

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
)

// envIdleWebhook makes this program a webhook that does nothing. It holds the addresses of the probes and of the
// webhook, and the folder of the certificate.
const envIdleWebhook = "BERTH_BENCH_IDLE_WEBHOOK"

// startIdleWebhook gives the baseline a process of its own, as berth has.
func (b *bench) startIdleWebhook(address, certDir string) *subject {
	probes := freeAddress()
	return b.start("idle", probes, []string{envIdleWebhook + "=" + probes + " " + address + " " + certDir}, must(os.Executable()))
}

func becomeIdleWebhookIfAsked() {
	settings := strings.SplitN(os.Getenv(envIdleWebhook), " ", 3)
	if len(settings) < 3 {
		return
	}
	probes, address, dir := settings[0], settings[1], settings[2]
	go func() {
		check(http.ListenAndServe(probes, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})))
	}()
	check(http.ListenAndServeTLS(address, filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"), http.HandlerFunc(allow)))
}

func allow(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "no review", http.StatusBadRequest)
		return
	}
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // The API server reports a broken answer.
}

// saveCertificate writes the one that httptest has for loopback.
func saveCertificate(dir string) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	key := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey))})
	check(os.WriteFile(filepath.Join(dir, "tls.crt"), certificate, 0o600))
	check(os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
}
