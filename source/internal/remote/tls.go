package remote

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// ExplainCertificate names the setting that mends a certificate which is not trusted. It returns any other error as it is.
func ExplainCertificate(err error) error {
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return As(fs.ErrPermission, fmt.Errorf("%w; if the server has an authority of its own, give that as ca_file", untrusted))
	}
	return err
}

// Trusting returns the settings of a TLS client that trusts the PEM certificates in a file or, with none, the system's.
func Trusting(caFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile == "" {
		return config, nil
	}
	text, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("ca_file: %w", err)
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("ca_file %s holds no certificate in PEM form", caFile)
	}
	return config, nil
}
