package cloud

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
)

// abortTime fits in the grace period of a pod that is told to stop.
const abortTime = 10 * time.Second

type (
	input   = middleware.InitializeInput
	handler = middleware.InitializeHandler
	output  = middleware.InitializeOutput
)

type hook = func(context.Context, input, handler) (output, middleware.Metadata, error)

func beforeEachCall(name string, run hook) func(*middleware.Stack) error {
	return func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc(name, run), middleware.Before)
	}
}

// alwaysAbort lets a cancelled upload remove its parts. The SDK's uploader asks for that with the cancelled context.
func alwaysAbort(ctx context.Context, in input, next handler) (output, middleware.Metadata, error) {
	if _, aborts := in.Parameters.(*s3.AbortMultipartUploadInput); !aborts {
		return next.HandleInitialize(ctx, in)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abortTime)
	defer cancel()
	return next.HandleInitialize(ctx, in)
}

// noChecksum withdraws the checksum that the SDK's uploader asks for whatever the client's
// settings. Over TLS it frames the content, and a server that does not know that stores the frames.
func noChecksum(ctx context.Context, in input, next handler) (output, middleware.Metadata, error) {
	switch request := in.Parameters.(type) {
	case *s3.PutObjectInput:
		request.ChecksumAlgorithm = ""
	case *s3.CreateMultipartUploadInput:
		request.ChecksumAlgorithm = ""
	case *s3.UploadPartInput:
		request.ChecksumAlgorithm = ""
	}
	return next.HandleInitialize(ctx, in)
}
