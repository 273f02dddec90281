//go:build long

package remote

import (
	"bufio"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skeema/knownhosts"
)

// openSSH returns what one of OpenSSH's programs prints.
func openSSH(t *testing.T, program string, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &problems
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &problems)
	}
	return string(output)
}

// newKey returns the path of a private key, and its public key.
func newKey(t *testing.T, kind, passphrase string) (path, public string) {
	path = filepath.Join(t.TempDir(), "id")
	openSSH(t, "ssh-keygen", "-t", kind, "-N", passphrase, "-f", path)
	return path, string(must(os.ReadFile(path + ".pub")))
}

func (s *sftpServer) withoutPassword() string { return "sftp://ann@" + s.Address + s.file }

func TestSSHLoginByPassword(t *testing.T) {
	s, f := serveSFTP(t), newFetcher(Options{})
	arrives(t, f, s.url(s.Address, s.file))
	unknown, _ := newKey(t, "ed25519", "")
	arrives(t, newFetcher(Options{IdentityFile: unknown}), s.url(s.Address, s.file))
	fails(t, f, withPassword("sftp://"+s.Address+s.file), "unable to authenticate")
	fails(t, f, strings.Replace(s.url(s.Address, s.file), "//ann", "//bob", 1), "unable to authenticate")
	fails(t, f, s.withoutPassword(), "nothing to log in with")
}

func TestSSHLoginByKey(t *testing.T) {
	s := serveSFTP(t)
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		key, public := newKey(t, kind, "")
		f := newFetcher(Options{IdentityFile: key})
		fails(t, f, s.withoutPassword(), "unable to authenticate")
		check(t, s.Authorize(public))
		arrives(t, f, s.withoutPassword())
	}
	locked, _ := newKey(t, "ed25519", secret)
	for path, fact := range map[string]string{locked: "passphrase", locked + ".pub": "not a private key", locked + secret: "cannot read identity_file"} {
		fails(t, newFetcher(Options{IdentityFile: path}), s.withoutPassword(), fact)
	}
}

func TestSSHLoginByAgent(t *testing.T) {
	s := serveSFTP(t)
	socket := filepath.Join(s.client, "agent")
	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	output := must(agent.StdoutPipe())
	check(t, agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	must(bufio.NewReader(output).ReadString('\n')) // It is listening.
	t.Setenv("SSH_AUTH_SOCK", socket)
	key, public := newKey(t, "ed25519", "")
	check(t, s.Authorize(public))
	openSSH(t, "ssh-add", key)
	arrives(t, newFetcher(Options{}), s.withoutPassword())
}

func TestSSHLoginByCertificate(t *testing.T) {
	s := serveSFTP(t)
	authority, public := newKey(t, "ed25519", "")
	check(t, s.Authorize("cert-authority "+public))
	for _, kind := range []string{"ed25519", "rsa"} {
		key, public := newKey(t, kind, "")
		f := newFetcher(Options{IdentityFile: key})
		fails(t, f, s.withoutPassword(), "unable to authenticate")
		write(t, key+"-cert.pub", public)
		fails(t, f, s.withoutPassword(), "not a certificate")
		openSSH(t, "ssh-keygen", "-s", authority, "-I", "test", "-n", "ann", "-V", "-2d:-1d", key+".pub")
		fails(t, f, s.withoutPassword(), "unable to authenticate")
		openSSH(t, "ssh-keygen", "-s", authority, "-I", "test", "-n", "ann", key+".pub")
		arrives(t, f, s.withoutPassword())
	}
}

func TestSSHVerifiesTheHostKey(t *testing.T) {
	s := serveSFTP(t)
	location, path := s.url(s.Address, s.file), filepath.Join(s.client, "hosts")
	f := newFetcher(Options{KnownHosts: path})
	fails(t, f, location, "ssh-keyscan")
	write(t, path, "")
	fails(t, f, location, "is unknown")
	_, other := newKey(t, "ed25519", "")
	write(t, path, knownhosts.Normalize(s.Address)+" "+other)
	fails(t, f, location, "has changed")
}

func TestSSHFindsAHostInCapitalsAsOpenSSHWroteIt(t *testing.T) {
	s := serveSFTP(t)
	_, port, _ := net.SplitHostPort(s.Address)
	for _, options := range []string{"-4", "-4H"} { // H hashes the names.
		s.trust(t, openSSH(t, "ssh-keyscan", options, "-T", "60", "-p", port, "localhost"))
		arrives(t, newFetcher(Options{}), s.url("LocalHost:"+port, s.file))
	}
}
