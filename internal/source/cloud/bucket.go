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

	"cloud.google.com/go/storage"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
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
		allowed := name == "region" && address.Scheme == "s3" || name == "anonymous" && address.Scheme != "azblob"
		if !allowed {
			return nil, fmt.Errorf("the url may not set %q: an endpoint comes with the credentials", name)
		}
	}
	opener := map[string]func(context.Context, *url.URL, place.Secret) (*blob.Bucket, error){
		"s3": openS3, "gs": openGCS, "azblob": openAzure,
	}
	opened, err := opener[address.Scheme](ctx, address, secret)
	return bucket{opened}, err
}

type bucket struct{ *blob.Bucket }

func (b bucket) List(ctx context.Context, pattern string, visit func(place.Entry)) error {
	objects := b.Bucket.List(&blob.ListOptions{Prefix: place.Prefix(pattern)})
	for {
		object, err := objects.Next(ctx)
		if err == io.EOF { //nolint:errorlint // A wrapped EOF is a broken connection, not the end of the list.
			return nil
		}
		if err != nil {
			return translate(err)
		}
		if !isFolder(object) {
			visit(place.Entry{Path: object.Key, Modified: object.ModTime, Version: listedVersion(object)})
		}
	}
}

// listedVersion is the version that answerOf would give.
func listedVersion(object *blob.ListObject) string {
	var (
		amazon s3types.Object
		google storage.ObjectAttrs
		azure  container.BlobItem
	)
	switch {
	case object.As(&amazon) && amazon.ETag != nil:
		return unquote(*amazon.ETag)
	case object.As(&google):
		return strconv.FormatInt(google.Generation, 10)
	case object.As(&azure) && azure.Properties.ETag != nil:
		return unquote(string(*azure.Properties.ETag))
	}
	return ""
}

// unquote gives an ETag one spelling, since lists and headers differ.
func unquote(tag string) string { return strings.Trim(tag, `"`) }

func (b bucket) Stat(ctx context.Context, key string) (place.Entry, error) {
	if err := b.checkKey(key); err != nil {
		return place.Entry{}, err
	}
	attributes, err := b.Attributes(ctx, key)
	if err != nil {
		return place.Entry{}, translate(err)
	}
	entry := place.Entry{Path: key, Modified: attributes.ModTime, Version: unquote(attributes.ETag)}
	var google storage.ObjectAttrs
	if attributes.As(&google) {
		entry.Version = strconv.FormatInt(google.Generation, 10)
	}
	return entry, nil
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
	}
	if err != nil {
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
		return unquote(*amazon.ETag), amazon.ContentRange != nil
	case in.As(&google):
		return strconv.FormatInt(google.Attrs.Generation, 10), google.Attrs.StartOffset > 0
	case in.As(&azure) && azure.ETag != nil:
		return unquote(string(*azure.ETag)), azure.ContentRange != nil
	}
	return "", false
}

func (b bucket) Write(ctx context.Context, key string, content io.Reader) error {
	if err := b.checkKey(key); err != nil {
		return err
	}
	// With more parts under way at once, a slow line would look silent.
	options := &blob.WriterOptions{ContentType: "application/octet-stream", MaxConcurrency: 2}
	return translate(b.Upload(ctx, key, content, options))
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
