// Package pki issues serving certificates from a private CA.
package pki

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"

	"k8s.io/client-go/util/keyutil"
)

const (
	day = 24 * time.Hour
	// authorityLifetime is long, as kcp's front-proxy reads its CAs only at its start, from files that Souk cannot change.
	authorityLifetime = 30 * 365 * day
	// Lifetime is a serving certificate's. It is renewed once less than renewBefore is left.
	Lifetime, renewBefore = 90 * day, 30 * day
	// backdate allows for a client whose clock is behind.
	backdate = time.Hour
)

// Pair is a certificate and its key, as PEM.
type Pair struct {
	Cert, Key []byte
}

// Authority is a CA.
type Authority struct {
	Pair
	parsed tls.Certificate
}

// NewAuthority makes a CA.
func NewAuthority(name string, now time.Time) (Pair, error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotBefore: now.Add(-backdate), NotAfter: now.Add(authorityLifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

// ParseAuthority reads one.
func ParseAuthority(pair Pair) (*Authority, error) {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	} else if !parsed.Leaf.IsCA {
		return nil, errors.New("the certificate is not a CA's")
	}
	return &Authority{pair, parsed}, nil
}

// Issue makes a serving certificate with a new key.
func (a *Authority) Issue(hosts []string, now time.Time) (Pair, error) {
	return sign(&x509.Certificate{
		DNSNames: hosts, NotBefore: now.Add(-backdate), NotAfter: now.Add(Lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, &a.parsed)
}

// IsCurrent reports whether a pair is this CA's, is for all the hosts, and is not due for renewal.
func (a *Authority) IsCurrent(pair Pair, hosts []string, now time.Time) bool {
	parsed, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil || parsed.Leaf.NotAfter.Sub(now) < renewBefore {
		return false
	}
	roots := x509.NewCertPool()
	roots.AddCert(a.parsed.Leaf)
	for _, host := range hosts {
		if _, err := parsed.Leaf.Verify(x509.VerifyOptions{DNSName: host, Roots: roots, CurrentTime: now}); err != nil {
			return false
		}
	}
	return true
}

// sign has the certificate sign itself if there is no issuer.
func sign(template *x509.Certificate, issuer *tls.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	issuer = cmp.Or(issuer, &tls.Certificate{Leaf: template, PrivateKey: key})
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	keyText, err := keyutil.MarshalPrivateKeyToPEM(key)
	return Pair{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyText}, err
}
