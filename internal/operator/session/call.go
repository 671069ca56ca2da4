package session

import (
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Call is the command line's side of a session.
type Call struct {
	Request
	// Content is what to upload.
	Content        io.Reader
	Stdout, Stderr io.Writer
	// Outputs maps the name of each file that the command may write to its path here. The pod can write no other.
	Outputs map[string]string
}

// Stream runs Pod.Serve on the other side, and returns once that has ended.
type Stream func(ctx context.Context, in io.Reader, out io.Writer) error

// Over makes the call, and returns the command's exit status.
func (c Call) Over(ctx context.Context, stream Stream) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	// The pod takes the end of its input for the command line's death, so it stays open.
	podsInput, requests := io.Pipe()
	defer requests.Close()
	replies, podsOutput := io.Pipe()
	defer replies.Close()

	go func() {
		encoder := gob.NewEncoder(requests)
		err := encoder.Encode(c.Request)
		if err == nil && c.UploadPath != "" {
			err = send(encoder, c.Content)
		}
		if err != nil {
			cancel(err)
			_ = requests.Close()
		}
	}()
	go func() { podsOutput.CloseWithError(stream(ctx, podsInput, podsOutput)) }()

	exit, err := c.follow(gob.NewDecoder(replies))
	if ctx.Err() != nil && (err != nil || exit != 0) {
		err = context.Cause(ctx)
	}
	return exit, err
}

// follow acts on the pod's replies. Files take their places only once the last has come.
func (c Call) follow(replies *gob.Decoder) (int, error) {
	partials := map[string]*os.File{}
	defer func() {
		for _, file := range partials {
			_ = file.Close()
			_ = os.Remove(file.Name())
		}
	}()
	for {
		var next reply
		err := replies.Decode(&next)
		switch {
		case err != nil:
			return 0, fmt.Errorf("the session ended with no answer: %w", err)
		case next.Done:
			for path, file := range partials {
				if err := file.Close(); err != nil {
					return 0, err
				}
				err = errors.Join(err, os.Rename(file.Name(), path))
			}
			return next.Exit, err
		case next.File != "":
			err = c.keep(partials, next)
		case next.Stdout != nil:
			_, err = c.Stdout.Write(next.Stdout)
		case next.Stderr != nil:
			_, err = c.Stderr.Write(next.Stderr)
		}
		if err != nil {
			return 0, err
		}
	}
}

func (c Call) keep(partials map[string]*os.File, piece reply) error {
	path, wanted := c.Outputs[piece.File]
	if !wanted {
		return fmt.Errorf("the session sent the file %q, which was not asked for", piece.File)
	}
	if partials[path] == nil {
		partial := filepath.Join(filepath.Dir(path), ".longshore-"+rand.Text())
		file, err := os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return fmt.Errorf("writing %s: %w", path, errors.Unwrap(err))
		}
		partials[path] = file
	}
	_, err := partials[path].Write(piece.Data)
	return err
}
