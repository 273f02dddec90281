package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// dialSSH logs in to a server whose host key is known.
func (f fetcher) dialSSH(ctx context.Context, u *url.URL) (*ssh.Client, error) {
	if u.User.Username() == "" {
		return nil, errors.New("the URL names no user; write sftp://USER@HOST/PATH")
	}
	// OpenSSH writes host names to known_hosts in lower case.
	address := net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), "22"))
	config := &ssh.ClientConfig{User: u.User.Username()}
	if err := f.verifyHost(config, address); err != nil {
		return nil, err
	}
	var err error
	if config.Auth, err = f.logins(ctx, u.User); err != nil {
		return nil, err
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	secured, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if refusal, ok := errors.AsType[hostKeyError](err); ok {
		return nil, refusal
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return nil, fmt.Errorf("%w; check the server's algorithms, and that known_hosts has its current key", mismatch)
	}
	// After a wrong password, OpenSSH may refuse keyboard-interactive without a question, which the library takes for a protocol error.
	if err != nil && strings.Contains(err.Error(), "unexpected message type 51 ") {
		return nil, errors.New("unable to authenticate; check the user, and the password or identity_file")
	}
	if err != nil {
		return nil, fmt.Errorf("%w; check the port, the user, and the password or identity_file", err)
	}
	return ssh.NewClient(secured, channels, requests), nil
}

// dial returns a connection that is closed when ctx ends.
func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
	}
	return conn, err
}

type hostKeyError struct{ error }

func (f fetcher) verifyHost(config *ssh.ClientConfig, address string) error {
	path := f.KnownHosts
	if path == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return fmt.Errorf("%w; set known_hosts", err)
		}
		path = filepath.Join(home, ".ssh", "known_hosts")
	}
	host, port, _ := net.SplitHostPort(address)
	add := fmt.Sprintf("confirm the key with the server's owner, then add what `ssh-keyscan -p %s %s` prints to %s", port, host, path)
	known, err := knownhosts.NewDB(path)
	if err != nil {
		return fmt.Errorf("cannot verify the host key: %w; set known_hosts, or %s", err, add)
	}
	// Left to choose, a server may show a key of another type than the one on file.
	config.HostKeyAlgorithms = known.HostKeyAlgorithms(address)
	config.HostKeyCallback = func(hostname string, remote net.Addr, key ssh.PublicKey) error {
		err := known.HostKeyCallback()(hostname, remote, key)
		switch shown := key.Type() + " " + ssh.FingerprintSHA256(key); {
		case err == nil:
			return nil
		case knownhosts.IsHostUnknown(err):
			return hostKeyError{fmt.Errorf("the host key (%s) is unknown; %s", shown, add)}
		case knownhosts.IsHostKeyChanged(err):
			return hostKeyError{fmt.Errorf("the host key has changed (to %s), so this may be another server; %s in place of the old key", shown, add)}
		default:
			return hostKeyError{fmt.Errorf("the host key (%s) is refused: %w; %s", shown, err, add)}
		}
	}
	return nil
}

// logins leaves the agent out where something else is given: its keys could use up the attempts that a server allows.
func (f fetcher) logins(ctx context.Context, user *url.Userinfo) (methods []ssh.AuthMethod, err error) {
	password, hasPassword := user.Password()
	if f.IdentityFile != "" || !hasPassword {
		keys, err := f.keys(ctx)
		if err != nil {
			return nil, err
		}
		methods = append(methods, ssh.PublicKeys(keys...))
	}
	if hasPassword {
		methods = append(methods, ssh.Password(password),
			ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{password}, len(questions)), nil
			}))
	}
	return methods, nil
}

func (f fetcher) keys(ctx context.Context) ([]ssh.Signer, error) {
	if f.IdentityFile == "" {
		conn, err := dial(ctx, "unix", os.Getenv("SSH_AUTH_SOCK"))
		if err != nil {
			return nil, errors.New("there is nothing to log in with; put a password in the URL, set identity_file, or start an SSH agent")
		}
		return agent.NewClient(conn).Signers()
	}
	text, err := os.ReadFile(f.IdentityFile)
	if unread, ok := errors.AsType[*os.PathError](err); ok {
		// The path is left out, in case it is the key itself.
		return nil, fmt.Errorf("cannot read identity_file: %w; give the path of a private key", unread.Err)
	}
	key, err := ssh.ParsePrivateKey(text)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		return nil, fmt.Errorf("%s has a passphrase; add it to an SSH agent, and remove identity_file", f.IdentityFile)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a private key in OpenSSH or PEM form; check identity_file", f.IdentityFile)
	}
	return f.withCertificate(key)
}

// withCertificate offers first the certificate that OpenSSH would find beside the key, if there is one.
func (f fetcher) withCertificate(key ssh.Signer) ([]ssh.Signer, error) {
	path := f.IdentityFile + "-cert.pub"
	text, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		return []ssh.Signer{key}, nil
	} else if err != nil {
		return nil, err
	}
	public, _, _, _, _ := ssh.ParseAuthorizedKey(text) //nolint:dogsled // The type assertion covers its error.
	if certificate, ok := public.(*ssh.Certificate); ok {
		if certified, err := ssh.NewCertSigner(certificate, key); err == nil {
			return []ssh.Signer{certified, key}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a certificate of the key in identity_file; renew it or remove it", path)
}
