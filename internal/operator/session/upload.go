package session

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"
)

const (
	// partialPrefix hides a file from every source's glob until it is whole.
	partialPrefix = ".longshore-upload-"
	// abandonedAfter is when a partial file that no longer grows is taken for that of a pod that was killed.
	abandonedAfter = time.Hour
)

// send writes content as chunks. The sum goes last, and only if all was read.
func send(encoder *gob.Encoder, content io.Reader) error {
	sum := sha256.New()
	chunks := writerFunc(func(data []byte) error { return encoder.Encode(chunk{Data: data}) })
	if _, err := io.CopyBuffer(chunks, io.TeeReader(content, sum), make([]byte, chunkBytes)); err != nil {
		return err
	}
	return encoder.Encode(chunk{Sum: sum.Sum(nil)})
}

// receive stores chunks under a name within a folder: whole, or not at all.
func receive(ctx context.Context, dir, name string, chunks *gob.Decoder) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a folder on the claim: end --path with a slash to put the file in it", name)
	}
	folder := path.Dir(name)
	if err := root.MkdirAll(folder, 0o775); err != nil {
		return onClaim(err)
	}
	removeAbandoned(root, folder)

	partial := path.Join(folder, partialPrefix+rand.Text())
	file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o664)
	if err != nil {
		return onClaim(err)
	}
	defer func() { _ = root.Remove(partial) }()
	defer file.Close()

	// A read of the stream cannot be interrupted, so it is left behind.
	stored := make(chan error, 1)
	go func() { stored <- store(file, chunks) }()
	select {
	case err = <-stored:
	case <-ctx.Done():
		err = errors.New("the session's pod was told to stop")
	}
	if err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		return fmt.Errorf("%s was not written: %w", name, err)
	}
	if parent, err := root.Open(folder); err == nil {
		_ = parent.Sync() // Not every file system can, and the file is in place.
		_ = parent.Close()
	}
	return nil
}

func store(file *os.File, chunks *gob.Decoder) error {
	sum := sha256.New()
	for {
		var next chunk
		if err := chunks.Decode(&next); err != nil {
			return fmt.Errorf("the upload broke off: %w", err)
		}
		if _, err := io.MultiWriter(file, sum).Write(next.Data); err != nil {
			return err
		}
		if next.Sum == nil {
			continue
		}
		if !bytes.Equal(next.Sum, sum.Sum(nil)) {
			return errors.New("what arrived is not what was sent")
		}
		return errors.Join(file.Sync(), file.Close())
	}
}

func removeAbandoned(root *os.Root, folder string) {
	entries, _ := fs.ReadDir(root.FS(), folder)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), partialPrefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = root.Remove(path.Join(folder, entry.Name()))
		}
	}
}

func onClaim(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("the workers' user (%d) may not write to that folder of the claim: %w", os.Getuid(), err)
	}
	return err
}
