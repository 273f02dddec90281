package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/signer"

	"github.com/couplet-db/couplet/source"
)

func (f fetcher) s3(ctx context.Context, u *url.URL) (content, error) {
	if u.User != nil {
		return content{}, errors.New("an s3:// URL takes no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	endpoint, err := f.s3Endpoint()
	if err != nil {
		return content{}, err
	}
	// No provider here asks an instance's or a container's metadata service.
	creds := credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}})
	found, err := creds.GetWithContext(&credentials.CredContext{Client: &http.Client{Transport: f.transport}})
	if err != nil {
		return content{}, err
	}
	anonymous := found.SignerType.IsAnonymous()
	if profile := os.Getenv("AWS_PROFILE"); anonymous && profile != "" {
		return content{}, fmt.Errorf("the AWS profile %q gives no credentials; check AWS_PROFILE and the files in ~/.aws", profile)
	}
	service := s3Service{fetcher: f, endpoint: endpoint, credentials: found,
		region: cmp.Or(f.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))}
	object, err := service.get(ctx, u)
	// AWS_REGION is usually where the program runs, which need not be where the bucket is.
	if answer, ok := errors.AsType[minio.ErrorResponse](err); ok && regionName.MatchString(answer.Region) && answer.Region != service.region {
		service.region = answer.Region
		object, err = service.get(ctx, u)
	}
	return object, s3Error(err, anonymous)
}

var regionName = regexp.MustCompile(`^[\w-]+$`)

type s3Service struct {
	fetcher
	endpoint    *url.URL
	credentials credentials.Value
	region      string
}

// get makes one request for the object, so that the bytes are those of one version of it.
func (s s3Service) get(ctx context.Context, u *url.URL) (content, error) {
	options := &minio.Options{
		Creds: credentials.New(&credentials.Static{Value: s.credentials}), Secure: s.endpoint.Scheme == "https", MaxRetries: 3,
	}
	if s.endpoint.Path != "" {
		// RoundTrip must know the region, so the client cannot be left to ask for it.
		s.region, options.BucketLookup = cmp.Or(s.region, "us-east-1"), minio.BucketLookupPath
	}
	options.Region, options.Transport = s.region, s
	client, err := minio.NewCore(s.endpoint.Host, options)
	if err != nil {
		return content{}, err
	}
	body, info, header, err := client.GetObject(ctx, u.Host, strings.TrimPrefix(u.Path, "/"), minio.GetObjectOptions{})
	if err != nil {
		return content{}, err
	}
	context.AfterFunc(ctx, func() { _ = body.Close() })
	if info.Size < 0 {
		return content{}, errors.New("the service does not state the object's size, so a cut download would pass for a whole one; check endpoint")
	}
	return content{body, info.Size, header}, nil
}

// RoundTrip adds the endpoint's path, which the client has no setting for, and corrects what it makes of a response.
func (s s3Service) RoundTrip(request *http.Request) (*http.Response, error) {
	if s.endpoint.Path != "" {
		request = request.Clone(request.Context())
		request.URL.Path, request.URL.RawPath = s.endpoint.Path+request.URL.Path, s.endpoint.EscapedPath()+request.URL.EscapedPath()
		request = signer.SignV4(*request, s.credentials.AccessKeyID, s.credentials.SecretAccessKey, s.credentials.SessionToken, s.region)
	}
	response, err := s.fetcher.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// The client would accept a part that it did not ask for, and refuse an Expires that is not a date, such as 0.
	if response.StatusCode == http.StatusPartialContent {
		return nil, errors.Join(errors.New("the service sent only a part of the object; check endpoint"), response.Body.Close())
	}
	response.Header.Del("Expires")
	return response, nil
}

func (f fetcher) s3Endpoint() (*url.URL, error) {
	endpoint := cmp.Or(f.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "s3.amazonaws.com")
	if !IsURL(endpoint) {
		endpoint = "https://" + endpoint
	}
	u, err := parse(strings.TrimRight(endpoint, "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the endpoint is not valid; give only a scheme, host, port and path, as in https://s3.example.org:9000")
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
