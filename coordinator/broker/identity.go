package broker

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io/fs"
	"time"

	"mars/internal/bus"
	"mars/internal/failure"
	"mars/internal/home"
)

// identityFile holds the server's self-signed certificate, then its key, in PEM. Workers pin the certificate.
func identityFile(h home.Home) string { return h.Path("secrets", "nats-tls.pem") }

func certificateOf(identity []byte) string {
	block, _ := pem.Decode(identity)
	if block == nil {
		return ""
	}
	return string(pem.EncodeToMemory(block))
}

// ServerTLS returns the fleet's own certificate, for a listener beyond loopback.
func ServerTLS(h home.Home) (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(identityFile(h), identityFile(h))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure.New(failure.Refused, "listening beyond loopback needs TLS and worker credentials").
			Try("run `mars creds issue NAME` first")
	}
	return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS13}, err
}

func ensureIdentity(h home.Home) ([]byte, error) {
	return home.Once(identityFile(h), func() ([]byte, error) {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return nil, err
		}
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: bus.ServerName}, DNSNames: []string{bus.ServerName},
			NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		if err != nil {
			return nil, err
		}
		private, err := x509.MarshalPKCS8PrivateKey(key)
		return append(
			pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
			pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})...), err
	})
}
