package cloud

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"
	"gocloud.dev/gcp"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"longshore.dev/longshore/internal/source/place"
)

// With a Secret, each of these uses that alone: the process's own identity
// never goes to an endpoint that a Secret names.

var label = regexp.MustCompile(`^[a-z0-9-]*$`)

func anonymous(address *url.URL) bool { return address.Query().Get("anonymous") == "true" }

func openS3(ctx context.Context, address *url.URL, secret place.Secret) (*blob.Bucket, error) {
	settings, err := s3Settings(ctx, secret, anonymous(address))
	if err != nil {
		return nil, err
	}
	settings.Region = cmp.Or(address.Query().Get("region"), settings.Region, "us-east-1")
	if !label.MatchString(settings.Region) {
		return nil, errors.New("the region is not a name such as eu-west-1")
	}
	client := s3.NewFromConfig(settings, func(o *s3.Options) {
		o.DisableLogOutputChecksumValidationSkipped = true
		o.APIOptions = append(o.APIOptions, beforeEachCall("AlwaysAbort", alwaysAbort))
		if o.BaseEndpoint != nil {
			// Other servers than Amazon's seldom have a host name for each bucket, or its newer checksums.
			o.UsePathStyle = true
			o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		}
		if o.RequestChecksumCalculation == aws.RequestChecksumCalculationWhenRequired {
			o.APIOptions = append(o.APIOptions, beforeEachCall("NoChecksum", noChecksum))
		}
	})
	return s3blob.OpenBucket(ctx, client, address.Host, nil)
}

func s3Settings(ctx context.Context, secret place.Secret, anonymous bool) (settings aws.Config, err error) {
	if secret == nil {
		settings, err = config.LoadDefaultConfig(ctx)
	} else {
		id, key := secret["AWS_ACCESS_KEY_ID"], secret["AWS_SECRET_ACCESS_KEY"]
		if (id == "" || key == "") && !anonymous {
			return settings, errors.New("the Secret needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
		}
		settings.Credentials = credentials.NewStaticCredentialsProvider(id, key, secret["AWS_SESSION_TOKEN"])
		settings.Region = cmp.Or(secret["AWS_REGION"], secret["AWS_DEFAULT_REGION"])
		if endpoint := secret["AWS_ENDPOINT_URL"]; endpoint != "" {
			settings.BaseEndpoint = &endpoint
		}
		settings.HTTPClient, err = clientOf(secret)
	}
	if anonymous {
		settings.Credentials = aws.AnonymousCredentials{}
	}
	return settings, err
}

func clientOf(secret place.Secret) (*http.Client, error) {
	transport, err := secret.Transport()
	neverRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &http.Client{Transport: transport, CheckRedirect: neverRedirect}, err
}

func openGCS(ctx context.Context, address *url.URL, secret place.Secret) (*blob.Bucket, error) {
	transport, err := secret.Transport()
	if err != nil {
		return nil, err
	}
	client := gcp.NewAnonymousHTTPClient(transport)
	if !anonymous(address) {
		tokens, err := googleTokens(ctx, secret)
		if err == nil {
			client, err = gcp.NewHTTPClient(transport, tokens)
		}
		if err != nil {
			return nil, err
		}
	}
	return gcsblob.OpenBucket(ctx, client, address.Host, nil)
}

func googleTokens(ctx context.Context, secret place.Secret) (gcp.TokenSource, error) {
	if secret == nil {
		found, err := gcp.DefaultCredentials(ctx)
		return gcp.CredentialsTokenSource(found), err
	}
	// Other kinds of credential file can make the library read files and fetch addresses.
	account, err := google.JWTConfigFromJSON([]byte(secret["credentials.json"]), storage.ScopeReadWrite)
	if err != nil {
		return nil, errors.New("the Secret needs a service account's key as credentials.json")
	}
	client, err := clientOf(secret)
	return account.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, client)), err
}

func openAzure(ctx context.Context, address *url.URL, secret place.Secret) (*blob.Bucket, error) {
	if secret == nil {
		return blob.OpenBucket(ctx, address.String())
	}
	transport, err := clientOf(secret)
	if err != nil {
		return nil, err
	}
	connection := secret["AZURE_STORAGE_CONNECTION_STRING"]
	if account := secret["AZURE_STORAGE_ACCOUNT"]; connection == "" && account != "" {
		connection = fmt.Sprintf("AccountName=%s;AccountKey=%s", account, secret["AZURE_STORAGE_KEY"])
		if token := secret["AZURE_STORAGE_SAS_TOKEN"]; token != "" {
			connection = fmt.Sprintf("AccountName=%s;SharedAccessSignature=%s", account, strings.TrimPrefix(token, "?"))
		}
	}
	var options container.ClientOptions
	options.Transport = transport
	client, err := container.NewClientFromConnectionString(connection, address.Host, &options)
	if err != nil {
		return nil, errors.New("the Secret needs a valid AZURE_STORAGE_CONNECTION_STRING, " +
			"or AZURE_STORAGE_ACCOUNT with AZURE_STORAGE_KEY or AZURE_STORAGE_SAS_TOKEN")
	}
	return azureblob.OpenBucket(ctx, client, nil)
}
