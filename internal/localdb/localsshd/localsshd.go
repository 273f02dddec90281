// Package localsshd runs a private, throwaway OpenSSH server for the tests, on Linux.
//
// It listens on loopback, is not root, and offers only read-only SFTP. Its one account
// comes from nss_wrapper, so that it can have a password without a change to the system.
package localsshd

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/crypto/ssh"

	"github.com/couplet-db/couplet/internal/localdb/tempserver"
)

// User is the server's account.
const User = "ann"

// Server is a running sshd.
type Server struct {
	Address, Home string
	// HostKey is the one of its two keys that a client likes less.
	HostKey  ssh.PublicKey
	temp     *tempserver.Server
	uid, gid int
}

const config = `ListenAddress %s
HostKey %[2]s/ed25519
HostKey %[2]s/ecdsa
AuthorizedKeysFile %[2]s/authorized_keys
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication yes
DisableForwarding yes
Subsystem sftp internal-sftp
ForceCommand internal-sftp -R
`

// Start returns a new server once it takes connections. The context bounds only the start.
func Start(ctx context.Context, password string) (*Server, error) {
	sshd, err := exec.LookPath("sshd")
	if err != nil {
		if sshd, err = exec.LookPath("/usr/sbin/sshd"); err != nil {
			return nil, errors.New("found no sshd: install OpenSSH's server and nss_wrapper, as `make sshd` does")
		}
	}
	s := &Server{}
	if s.temp, err = tempserver.New("couplet-sshd-"); err != nil {
		return nil, err
	}
	dir := s.temp.Dir()
	if err = s.configure(password); err == nil {
		err = s.temp.Serve(ctx, s.ping, "env", "-i", "LD_PRELOAD=libnss_wrapper.so",
			"NSS_WRAPPER_PASSWD="+dir+"/passwd", "NSS_WRAPPER_GROUP="+dir+"/group", sshd, "-D", "-e", "-f", dir+"/config")
	}
	if err != nil {
		return nil, s.temp.StartFailed("sshd", err)
	}
	return s, nil
}

func (s *Server) configure(password string) (err error) {
	if s.uid, s.gid = os.Geteuid(), os.Getegid(); s.uid == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		s.uid, _ = strconv.Atoi(nobody.Uid) // tempserver has read both.
		s.gid, _ = strconv.Atoi(nobody.Gid)
	}
	ports, err := tempserver.FreePorts(1)
	if err != nil {
		return err
	}
	s.Address, s.Home = "127.0.0.1:"+ports[0], s.temp.DataDir()
	hash, hashErr := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	public, first, firstErr := ed25519.GenerateKey(rand.Reader)
	second, secondErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	s.HostKey, err = ssh.NewPublicKey(public)
	return errors.Join(hashErr, firstErr, secondErr, err, os.MkdirAll(s.Home, 0o700),
		s.writeKey("ed25519", first), s.writeKey("ecdsa", second),
		s.write("passwd", fmt.Appendf(nil, "%s:%s:%d:%d::%s:/bin/sh\n", User, hash, s.uid, s.gid, s.Home)),
		s.write("group", fmt.Appendf(nil, "%s:x:%d:\n", User, s.gid)),
		s.write("config", fmt.Appendf(nil, config, s.Address, s.temp.Dir())))
}

// Authorize replaces the account's authorized_keys.
func (s *Server) Authorize(keys string) error { return s.write("authorized_keys", []byte(keys)) }

// Stop ends the server and removes its files.
func (s *Server) Stop() error { return s.temp.Stop() }

func (s *Server) writeKey(name string, key any) error {
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return err
	}
	return s.write(name, pem.EncodeToMemory(block))
}

func (s *Server) write(name string, content []byte) error {
	path := filepath.Join(s.temp.Dir(), name)
	return errors.Join(os.WriteFile(path, content, 0o600), os.Chown(path, s.uid, s.gid))
}

func (s *Server) ping(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return err
	}
	return conn.Close()
}
