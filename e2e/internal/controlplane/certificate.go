package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"errors"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// newServingCert signs its own certificate for loopback. client-go makes only RSA ones, whose handshakes are so dear
// that, on a busy machine, the clients of a restarted API server keep it from ever getting ready.
func newServingCert() (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "localhost"
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	certPEM, certErr := cert.EncodeCertificates(&x509.Certificate{Raw: signed})
	keyPEM, keyErr := keyutil.MarshalPrivateKeyToPEM(key)
	return certPEM, keyPEM, errors.Join(certErr, keyErr)
}
