package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/couplet-db/couplet/source"
)

func (f fetcher) s3(ctx context.Context, u *url.URL) (io.Reader, int64, error) {
	if u.User != nil {
		return nil, 0, errors.New("an s3:// URL takes no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	endpoint, err := f.s3Endpoint()
	if err != nil {
		return nil, 0, err
	}
	// No provider here asks an instance's or a container's metadata service.
	creds := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	found, err := creds.GetWithContext(&credentials.CredContext{Client: &http.Client{Transport: f.transport}})
	if err != nil {
		return nil, 0, err
	}
	anonymous := found.SignerType.IsAnonymous()
	if profile := os.Getenv("AWS_PROFILE"); anonymous && profile != "" {
		return nil, 0, fmt.Errorf("the AWS profile %q gives no credentials; check AWS_PROFILE and the files in ~/.aws", profile)
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: creds, Secure: endpoint.Scheme == "https", Transport: f, MaxRetries: 3,
		Region: cmp.Or(f.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, 0, err
	}
	// One request, so that the bytes are those of one version of the object.
	body, info, _, err := client.GetObject(ctx, u.Host, strings.TrimPrefix(u.Path, "/"), minio.GetObjectOptions{})
	if err != nil {
		return nil, 0, s3Error(err, anonymous)
	}
	context.AfterFunc(ctx, func() { _ = body.Close() })
	if info.Size < 0 {
		return nil, 0, errors.New("the service does not state the object's size, so a cut download would pass for a whole one; check endpoint")
	}
	return body, info.Size, nil
}

func (f fetcher) s3Endpoint() (*url.URL, error) {
	endpoint := cmp.Or(f.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !IsURL(endpoint) {
		endpoint = "https://" + endpoint
	}
	u, err := parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.Trim(u.RequestURI(), "/") != "" {
		return nil, errors.New("the endpoint is not valid; give only a scheme, host and port, as in https://s3.example.org:9000")
	}
	return u, nil
}

// s3Error gives the service's code without its message, which may repeat the key or the signature.
func s3Error(err error, anonymous bool) error {
	answer, ok := errors.AsType[minio.ErrorResponse](err)
	if !ok {
		return err
	}
	advice := "check the bucket, the key, endpoint and region"
	switch {
	case mayPass(answer.StatusCode):
		return source.Unavailable(fmt.Errorf("the service answered %d %q; run again later", answer.StatusCode, answer.Code))
	case answer.StatusCode == http.StatusForbidden && anonymous:
		advice = "no credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"
	case answer.StatusCode == http.StatusForbidden:
		advice = "check the AWS credentials, and that they may read the object"
	}
	return fmt.Errorf("the service answered %d %q; %s", answer.StatusCode, answer.Code, advice)
}
