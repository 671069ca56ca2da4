package session

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// awaitCommand is how long a pod waits for a command line that may have died.
	awaitCommand = 2 * time.Minute
	// linger lets the last of the output leave the node. The command line removes the pod long before.
	linger = 30 * time.Second
)

// Pod is a session's container.
type Pod struct {
	// Scratch is a folder for the session alone, and Claim the one that uploads go to.
	Scratch, Claim string
	// Run runs a request's command in a folder, and returns its exit status.
	Run func(ctx context.Context, request Request, dir string, stdout, stderr io.Writer) int
}

// socket connects the two processes. Each learns from its end that the other has ended, or wants to.
func (p Pod) socket() string { return filepath.Join(p.Scratch, "session") }

// accepted is the one byte that passes over the socket. From then on, the pod stays until the command has ended.
const accepted = 1

// Hold keeps the pod running until its one command has ended. Told to stop, it first lets the command clean up.
func (p Pod) Hold(ctx context.Context) error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: p.socket()})
	if err != nil {
		return err
	}
	waiting, stopWaiting := context.WithTimeout(ctx, awaitCommand)
	defer stopWaiting()
	context.AfterFunc(waiting, func() { _ = listener.Close() })
	command, err := listener.AcceptUnix()
	if errors.Is(err, net.ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer command.Close()
	stopWaiting()
	if _, err := command.Write([]byte{accepted}); err != nil {
		return err
	}

	defer context.AfterFunc(ctx, func() { _ = command.CloseWrite() })()
	_, err = io.Copy(io.Discard, command)
	select {
	case <-ctx.Done():
	case <-time.After(linger):
	}
	return err
}

// Serve answers one request. It stops the work if the command line goes away, or the pod is told to stop.
func (p Pod) Serve(ctx context.Context, in io.Reader, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	holder, err := p.joinHolder(ctx)
	if err != nil {
		return err
	}
	defer holder.Close()
	cancelAtEnd := func(stream io.Reader) {
		_, _ = io.Copy(io.Discard, stream)
		cancel()
	}
	go cancelAtEnd(holder)

	decoder, replies := gob.NewDecoder(in), &replier{encoder: gob.NewEncoder(out)}
	var request Request
	if err := decoder.Decode(&request); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	stdout := writerFunc(func(data []byte) error { return replies.send(reply{Stdout: data}) })
	stderr := writerFunc(func(data []byte) error { return replies.send(reply{Stderr: data}) })
	exit := 0
	if request.UploadPath != "" {
		err = receive(ctx, p.Claim, request.UploadPath, decoder)
	} else {
		go cancelAtEnd(in)
		dir := filepath.Join(p.Scratch, "output")
		if err := os.Mkdir(dir, 0o700); err != nil {
			return err
		}
		exit = p.Run(ctx, request, dir, stdout, stderr)
		if err := replies.sendFiles(dir); err != nil {
			return err // With no last reply, the command line keeps none of them.
		}
	}
	if err != nil {
		fmt.Fprintln(stderr, "longshore:", err)
		exit = 1
	}
	return replies.send(reply{Done: true, Exit: exit})
}

// joinHolder allows for a pod that shows as running a moment before its process listens.
func (p Pod) joinHolder(ctx context.Context) (holder net.Conn, err error) {
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		holder, _ = new(net.Dialer).DialContext(ctx, "unix", p.socket())
		return holder != nil, nil
	})
	if err == nil {
		_, err = holder.Read(make([]byte, 1))
	}
	if err != nil {
		return nil, fmt.Errorf("this pod holds no open session: %w", err)
	}
	return holder, nil
}

type replier struct {
	mu      sync.Mutex
	encoder *gob.Encoder
}

func (r *replier) send(message reply) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.encoder.Encode(message)
}

func (r *replier) sendFiles(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = errors.Join(err, r.sendFile(dir, entry.Name()))
	}
	return err
}

func (r *replier) sendFile(dir, name string) error {
	file, err := os.Open(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	// An empty file has no piece that would name it.
	if err := r.send(reply{File: name}); err != nil {
		return err
	}
	_, err = io.Copy(writerFunc(func(data []byte) error { return r.send(reply{File: name, Data: data}) }), file)
	return err
}
