// Package s3 is a [source.Location] in Amazon S3, or in another store that speaks its protocol.
package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/internal/remote"
)

// Config holds what a URL does not. Credentials come from the AWS SDK's usual chain.
type Config struct {
	// Region is the bucket's. The default is the SDK's own setting, or else us-east-1.
	Region string
	// Endpoint is the http:// or https:// URL of a store other than Amazon's, which is then asked for RoleARN too.
	Endpoint string
	// RoleARN is a role to assume through STS, and to renew for as long as it is needed.
	RoleARN string
	// ExternalID is what the role's owner demands of whoever assumes it.
	ExternalID string
	// Retry sets the time-out and the retries, in place of the SDK's.
	Retry source.Retry
}

// Open returns the folder at s3://bucket/prefix. Nothing is connected to, and no credential looked for, until it is used.
func Open(url string, config Config) (source.Remote, error) {
	address, err := remote.ParseBucket(url, "s3")
	if err != nil {
		return nil, err
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	var (
		mu     sync.Mutex
		client *s3.Client
	)
	return location(address.Host, address.Path, config, func(ctx context.Context) (_ *s3.Client, err error) {
		mu.Lock()
		defer mu.Unlock()
		if client == nil {
			client, err = config.client(ctx)
		}
		return client, err
	}), nil
}

// New returns a folder that is reached with the caller's own client.
func New(client *s3.Client, bucket, prefix string, retry source.Retry) source.Remote {
	return location(bucket, prefix, Config{Retry: retry}, func(context.Context) (*s3.Client, error) { return client, nil })
}

func location(name, prefix string, config Config, client func(context.Context) (*s3.Client, error)) source.Remote {
	return remote.New(remote.Driver{
		Label: "s3://" + name + "/" + remote.Key(prefix), Root: remote.Key(prefix),
		Secrets: []string{config.ExternalID}, Retry: config.Retry, Explain: explain,
		Dial: func(ctx context.Context, line *remote.Line) (remote.Conn, error) {
			client, err := client(ctx)
			if err != nil {
				return nil, err
			}
			return newBucket(client, name, line), nil
		},
	})
}

func (c Config) check() error {
	if c.Endpoint != "" {
		u, err := url.Parse(c.Endpoint)
		if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || u.RawQuery != "" {
			return errors.New("endpoint must be an http:// or https:// URL, with no user or query")
		}
	}
	if c.RoleARN != "" && !strings.HasPrefix(c.RoleARN, "arn:") {
		return errors.New("role_arn must be an ARN, such as arn:aws:iam::123456789012:role/loader")
	}
	if c.ExternalID != "" && c.RoleARN == "" {
		return errors.New("external_id needs role_arn")
	}
	return nil
}

func (c Config) client(ctx context.Context) (*s3.Client, error) {
	base, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(c.Region), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, remote.As(nil, fmt.Errorf("reading the AWS settings: %w", err))
	}
	base.Region = cmp.Or(base.Region, "us-east-1")
	// Asked now, since the end of the chain is a metadata service whose absence would pass for a network fault.
	if _, err := base.Credentials.Retrieve(ctx); err != nil {
		return nil, remote.As(fs.ErrPermission, fmt.Errorf("no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE: %w", err))
	}
	if c.RoleARN != "" {
		base.Credentials = aws.NewCredentialsCache(c.role(base), func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = time.Minute })
	}
	return s3.NewFromConfig(base, func(o *s3.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
		if o.BaseEndpoint != nil && !isAmazon(*o.BaseEndpoint) {
			// Other stores seldom have a host name for each bucket, or the newer checksums.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
	}), nil
}

func (c Config) role(base aws.Config) aws.CredentialsProvider {
	client := sts.NewFromConfig(base, func(o *sts.Options) {
		o.Retryer = aws.NopRetryer{}
		if o.BaseEndpoint == nil && c.Endpoint != "" && !isAmazon(c.Endpoint) {
			o.BaseEndpoint = &c.Endpoint
		}
	})
	role := stscreds.NewAssumeRoleProvider(client, c.RoleARN, func(o *stscreds.AssumeRoleOptions) {
		o.RoleSessionName = "flatfeed"
		if c.ExternalID != "" {
			o.ExternalID = &c.ExternalID
		}
	})
	return aws.CredentialsProviderFunc(func(ctx context.Context) (aws.Credentials, error) {
		// The cache detaches a renewal from its caller and makes later callers wait for it, so it needs an end of its own.
		ctx, cancel := context.WithTimeout(ctx, remote.Settled(c.Retry).Timeout)
		defer cancel()
		credentials, err := role.Retrieve(ctx)
		if code := status(err); code >= 400 && !errors.Is(explain(err), source.ErrUnreachable) {
			err = remote.As(fs.ErrPermission, fmt.Errorf("assuming role_arn: %w", explain(err)))
		}
		return credentials, err
	})
}

func isAmazon(endpoint string) bool {
	u, err := url.Parse(endpoint)
	return err == nil && strings.HasSuffix(strings.TrimSuffix(u.Hostname(), ".cn"), ".amazonaws.com")
}
