// Package locals3 runs a private, throwaway SeaweedFS as an S3 service for the tests, on Unix.
//
// It listens only on loopback, and sends no telemetry.
package locals3

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/couplet-db/couplet/internal/localdb/tempserver"
)

// BinEnv names the environment variable that gives the directory of the program weed, if it is not on the PATH.
const BinEnv = "COUPLET_SEAWEEDFS_BIN"

// What a new server has.
const (
	AccessKey = "couplet"
	// Bucket can be read with AccessKey, and PublicBucket by anyone.
	Bucket       = "feeds"
	PublicBucket = "public"
)

const identities = `{"identities": [
	{"name": "admin", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "Write", "List"]},
	{"name": "anonymous", "actions": ["Read:%s"]}]}`

// Server is a running SeaweedFS.
type Server struct {
	Endpoint string
	Client   *minio.Client
	temp     *tempserver.Server
	// sockets are those that weed puts in /tmp, whatever it is told.
	sockets []string
}

// Start returns a new server once it stores objects. The context bounds only the start.
func Start(ctx context.Context, secretKey string) (*Server, error) {
	weed, err := exec.LookPath(filepath.Join(os.Getenv(BinEnv), "weed"))
	if err != nil {
		return nil, fmt.Errorf("%w: install SeaweedFS, and set %s to the directory of weed", err, BinEnv)
	}
	services := []string{"s3", "master", "volume", "filer"}
	ports, err := tempserver.FreePorts(2 * len(services))
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + ports[0]
	s := &Server{Endpoint: "http://" + address}
	if s.Client, err = minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, secretKey, ""), Region: "us-east-1", MaxRetries: 1}); err != nil {
		return nil, err
	}
	if s.temp, err = tempserver.New("couplet-s3-"); err != nil {
		return nil, err
	}
	data, config := s.temp.DataDir(), filepath.Join(s.temp.Dir(), "s3.json")
	// An empty environment keeps the user's credentials, proxies and settings from it.
	args := []string{
		"-i", "TMPDIR=" + data, weed, "server", "-dir=" + data, "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
		"-master.telemetry=false", "-master.telemetry.url=", "-master.peers=none",
		"-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=64MiB",
		"-filer", "-filer.localSocket=" + filepath.Join(data, "filer"),
		"-s3", "-s3.localSocket=" + filepath.Join(data, "s3"), "-s3.config=" + config, "-s3.port.iceberg=0",
	}
	for i, service := range services {
		args = append(args, "-"+service+".port="+ports[2*i], "-"+service+".port.grpc="+ports[2*i+1])
		s.sockets = append(s.sockets, fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%s.sock", service, ports[2*i+1]))
	}
	if err = os.MkdirAll(data, 0o700); err == nil {
		err = os.WriteFile(config, fmt.Appendf(nil, identities, AccessKey, secretKey, PublicBucket), 0o644)
	}
	if err == nil {
		err = s.temp.Serve(ctx, s.ready, "env", args...)
	}
	if err != nil {
		return nil, s.temp.StartFailed("SeaweedFS", err)
	}
	return s, nil
}

// ready stores an object in each bucket, since the service answers before its volume server has joined.
func (s *Server) ready(ctx context.Context) error {
	for _, bucket := range []string{Bucket, PublicBucket} {
		exists, err := s.Client.BucketExists(ctx, bucket)
		if err == nil && !exists {
			err = s.Client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
		}
		if err == nil {
			err = s.Put(ctx, bucket, "ready", strings.Repeat("x", 1<<20), minio.PutObjectOptions{})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Put stores an object.
func (s *Server) Put(ctx context.Context, bucket, key, content string, opts minio.PutObjectOptions) error {
	_, err := s.Client.PutObject(ctx, bucket, key, strings.NewReader(content), int64(len(content)), opts)
	return err
}

// Stop ends the server and removes its data.
func (s *Server) Stop() error {
	for _, socket := range s.sockets {
		defer os.Remove(socket)
	}
	return s.temp.Stop()
}
