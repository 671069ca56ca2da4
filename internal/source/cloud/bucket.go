// Package cloud gives package place its S3, Google Cloud Storage and Azure
// buckets. Importing it is all that it takes.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
	"google.golang.org/api/googleapi"

	"longshore.dev/longshore/internal/fault"
	"longshore.dev/longshore/internal/source/place"
)

func init() { place.OpenBucket = open }

func open(ctx context.Context, address *url.URL, secret place.Secret) (place.Store, error) {
	// Whoever writes a manifest must not be able to send credentials to a host of their choosing.
	for name := range address.Query() {
		if (name != "region" || address.Scheme != "s3") && (name != "anonymous" || address.Scheme == "azblob") {
			return nil, fmt.Errorf("the url may not set %q: an endpoint comes with the credentials", name)
		}
	}
	opener := map[string]func(context.Context, *url.URL, place.Secret) (*blob.Bucket, error){"s3": openS3, "gs": openGCS, "azblob": openAzure}
	opened, err := opener[address.Scheme](ctx, address, secret)
	return bucket{opened}, err
}

type bucket struct{ *blob.Bucket }

func (b bucket) List(ctx context.Context, prefix string, visit func(string, time.Time)) error {
	for objects := b.Bucket.List(&blob.ListOptions{Prefix: prefix}); ; {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end of the list.
			return nil
		} else if err != nil {
			return translate(err)
		}
		if !isFolder(object) {
			visit(object.Key, object.ModTime)
		}
	}
}

// isFolder is for an Azure account with a hierarchical namespace, which lists a folder as an empty blob.
func isFolder(object *blob.ListObject) bool {
	var azure container.BlobItem
	return object.As(&azure) && azure.Properties.ResourceType != nil && *azure.Properties.ResourceType == "directory"
}

// checkKey refuses a key that the library would spell otherwise, and so read or write under another name.
func (b bucket) checkKey(key string) error {
	var azure *container.Client
	if b.As(&azure) && strings.ContainsAny(key, `%#?"\`) {
		return fault.New(fault.InvalidSpec, `the name of an Azure blob may not hold %%, #, ?, " or \`)
	}
	return nil
}

func (b bucket) Read(ctx context.Context, key string, offset int64) (*place.Stream, error) {
	if err := b.checkKey(key); err != nil {
		return nil, err
	}
	// Azure's default client would otherwise expand a blob that is marked as gzip, and lose its size.
	ctx = policy.WithHTTPHeader(ctx, http.Header{"Accept-Encoding": {"identity"}})
	in, err := b.NewRangeReader(ctx, key, offset, -1, nil)
	if status(err) == http.StatusRequestedRangeNotSatisfiable && offset > 0 {
		return b.Read(ctx, key, 0)
	} else if err != nil {
		return nil, translate(err)
	}
	version, partial := answerOf(in)
	if !partial {
		offset = 0
	}
	return &place.Stream{ReadCloser: in, Offset: offset, Size: in.Size(), Modified: in.ModTime(), Version: version}, nil
}

// answerOf returns what tells apart two objects written under one key, even within a second,
// and whether the server kept to the range. Google's does not for an object that it expands.
func answerOf(in *blob.Reader) (version string, partial bool) {
	var (
		amazon s3.GetObjectOutput
		google *storage.Reader
		azure  azblob.DownloadStreamResponse
	)
	switch {
	case in.As(&amazon) && amazon.ETag != nil:
		return *amazon.ETag, amazon.ContentRange != nil
	case in.As(&google):
		return strconv.FormatInt(google.Attrs.Generation, 10), google.Attrs.StartOffset > 0
	case in.As(&azure) && azure.ETag != nil:
		return string(*azure.ETag), azure.ContentRange != nil
	}
	return "", false
}

func (b bucket) Write(ctx context.Context, key string, content io.Reader) error {
	if err := b.checkKey(key); err != nil {
		return err
	}
	// With more parts under way at once, a slow line would look silent.
	return translate(b.Upload(ctx, key, content, &blob.WriterOptions{ContentType: "application/octet-stream", MaxConcurrency: 2}))
}

// status returns the HTTP status behind an error, or 0.
func status(err error) int {
	if amazon, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		return amazon.HTTPStatusCode()
	}
	if google, ok := errors.AsType[*googleapi.Error](err); ok {
		return google.Code
	}
	if azure, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return azure.StatusCode
	}
	return 0
}

// translate drops the SDKs' words, which may quote a signed address.
func translate(err error) error {
	code := status(err)
	if amazon, ok := errors.AsType[smithy.APIError](err); ok {
		switch name := amazon.ErrorCode(); {
		case name == "ExpiredToken" || name == "InvalidToken":
			code = http.StatusUnauthorized
		case name == "RequestTimeout":
			code = http.StatusRequestTimeout
		case name == "InvalidObjectState":
			return fault.New(fault.SourceUnreadable, "the object is archived: restore it first")
		case code == http.StatusMovedPermanently || code == http.StatusBadRequest:
			return fault.New(fault.SourceUnreadable, "the server answered %s: check the bucket's region", name)
		}
	}
	if code == 0 && gcerrors.Code(err) == gcerrors.NotFound {
		code = http.StatusNotFound
	}
	if code >= http.StatusMultipleChoices {
		return place.StatusError(code)
	}
	return err
}
