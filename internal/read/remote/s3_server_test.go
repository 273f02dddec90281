//go:build long

package remote

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/couplet-db/couplet/internal/localdb/locals3"
)

func TestS3OnARealServer(t *testing.T) {
	isolate(t)
	server := must(locals3.Start(t.Context(), secret))
	defer func() { check(t, server.Stop()) }()
	const key, object, public = "hr2/a b+é.csv", "s3://feeds/hr2/a%20b+é.csv", "s3://public/hr2/a.csv"
	check(t, server.Put(t.Context(), locals3.Bucket, key, feed, minio.PutObjectOptions{}))
	check(t, server.Put(t.Context(), locals3.PublicBucket, "hr2/a.csv", feed, minio.PutObjectOptions{}))
	f := newFetcher(Options{Endpoint: server.Endpoint})
	logIn := func(t *testing.T, id, key string) {
		t.Setenv("AWS_ACCESS_KEY_ID", id)
		t.Setenv("AWS_SECRET_ACCESS_KEY", key)
	}

	t.Run("credentials", func(t *testing.T) {
		home := isolate(t)
		arrives(t, f, public)
		fails(t, f, object, "no credentials were found")
		write(t, filepath.Join(home, ".aws", "credentials"), "[default]\naws_access_key_id="+locals3.AccessKey+"\naws_secret_access_key="+secret)
		arrives(t, f, object)
		t.Setenv("AWS_PROFILE", "absent")
		fails(t, f, object, `profile "absent"`)
		logIn(t, locals3.AccessKey, secret+"x")
		fails(t, f, object, "check the AWS credentials")
		logIn(t, "unknown", secret)
		fails(t, f, object, "check the AWS credentials")
		logIn(t, locals3.AccessKey, secret)
		arrives(t, f, object)
		fails(t, f, "s3://feeds/absent.csv", "NoSuchKey")
		fails(t, f, "s3://absent/a.csv", "NoSuchBucket")
	})

	// To the server, the endpoint's path is the bucket. It checks that the signature covers the whole path.
	t.Run("path in the endpoint", func(t *testing.T) {
		arrives(t, newFetcher(Options{Endpoint: server.Endpoint + "/public"}), strings.Replace(public, "public/", "", 1))
		logIn(t, locals3.AccessKey, secret)
		for _, region := range []string{"", "eu-north-1"} {
			arrives(t, newFetcher(Options{Endpoint: server.Endpoint + "/feeds/", Region: region}), strings.Replace(object, "feeds/", "", 1))
		}
	})

	t.Run("Content-Encoding", func(t *testing.T) {
		logIn(t, locals3.AccessKey, secret)
		check(t, server.Put(t.Context(), locals3.Bucket, "b.csv", gzipped(feed), minio.PutObjectOptions{ContentEncoding: "gzip"}))
		arrives(t, f, "s3://feeds/b.csv")
	})
}
