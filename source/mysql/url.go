package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

const connectTimeout = 30 * time.Second

// parameters are all that a URL may have. None of the driver's own is passed on, so none can
// allow LOCAL INFILE or several statements, or change how values are read.
var parameters = []string{"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "tls", "allowCleartextPasswords"}

// tlsModes gives the ssl-mode for each value of tls, which is how Go programs spell it.
var tlsModes = map[string]string{"true": "verify_identity", "skip-verify": "required", "preferred": "preferred", "false": "disabled"}

// errURL quotes nothing: where a URL is malformed, any part of it may be the password.
var errURL = errors.New("the address is not of the form mysql://user:password@host:3306/database; percent-encode any of @ / ? # % in the password")

func parseURL(address string) (*mysql.Config, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Opaque != "" || u.Fragment != "" ||
		strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return nil, errURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, errURL
	}
	for name := range query {
		if !slices.Contains(parameters, name) {
			return nil, fmt.Errorf("the address has the unknown parameter %q: choose from %s", name, strings.Join(parameters, ", "))
		}
	}
	config, host := mysql.NewConfig(), cmp.Or(u.Hostname(), "localhost")
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(host, cmp.Or(u.Port(), "3306"))
	if socket := query.Get("socket"); socket != "" {
		config.Net, config.Addr = "unix", socket
	}
	config.Logger = &mysql.NopLogger{}
	if err := secure(config, host, query); err != nil {
		return nil, err
	}
	return config, errors.Join(config.Apply(mysql.Charset("utf8mb4", ""), mysql.TinyInt1IsBool(false)), allowCleartext(config, query))
}

// allowCleartext lets the server ask for the password itself, as it does for PAM, LDAP and IAM tokens.
func allowCleartext(config *mysql.Config, query url.Values) (err error) {
	if config.AllowCleartextPasswords, err = strconv.ParseBool(cmp.Or(query.Get("allowCleartextPasswords"), "false")); err != nil {
		return errors.New("allowCleartextPasswords must be true or false")
	}
	if config.AllowCleartextPasswords && (config.TLS == nil || config.AllowFallbackToPlaintext) {
		return errors.New("allowCleartextPasswords needs a connection that always has TLS: set ssl-mode to verify_identity, verify_ca or required")
	}
	return nil
}

func secure(config *mysql.Config, host string, query url.Values) error {
	usual := "preferred"
	if query.Has("ssl-ca") {
		usual = "verify_identity"
	} else if config.Net == "unix" && !query.Has("ssl-cert") {
		usual = "disabled"
	}
	settings := &tls.Config{ServerName: host}
	switch strings.ToLower(cmp.Or(query.Get("ssl-mode"), tlsModes[query.Get("tls")], query.Get("tls"), usual)) {
	case "disabled":
		return nil
	case "preferred":
		settings.InsecureSkipVerify, config.AllowFallbackToPlaintext = true, true
	case "required":
		settings.InsecureSkipVerify = true
	case "verify_ca":
		settings.InsecureSkipVerify = true
		settings.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, settings.RootCAs) }
	case "verify_identity":
	default:
		return errors.New("ssl-mode must be disabled, preferred, required, verify_ca or verify_identity; tls must be true, skip-verify, preferred or false")
	}
	config.TLS = settings
	if path := query.Get("ssl-ca"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca: %s holds no certificate in PEM form", path)
		}
	}
	if query.Has("ssl-cert") || query.Has("ssl-key") {
		pair, err := tls.LoadX509KeyPair(query.Get("ssl-cert"), query.Get("ssl-key"))
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return nil
}

func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	_, err := chain[0].Verify(options)
	return err
}
