//go:build unix

package localpg

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

const nobody = 65534

// account is who the server runs as. PostgreSQL refuses to run as root.
type account int

const (
	currentUser account = iota
	// unprivileged is the user "nobody".
	unprivileged
	// renamedRoot keeps root's files, but no capabilities, under another id in a user namespace. It serves when
	// "nobody" cannot reach the programs, as under a home directory of mode 0700.
	renamedRoot
)

func accountFor(bin, dir string) account {
	switch {
	case os.Geteuid() != 0:
		return currentUser
	case openToAll(bin) && openToAll(filepath.Dir(dir)):
		return unprivileged
	default:
		return renamedRoot
	}
}

func openToAll(dir string) bool {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&0o001 == 0 {
		return false
	}
	parent := filepath.Dir(dir)
	return parent == dir || openToAll(parent)
}

func (a account) own(path string) error {
	if a != unprivileged {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

func (a account) describe() string {
	if a == renamedRoot {
		return " in a user namespace (PostgreSQL refuses root; run as another user, or install it where every user can read it)"
	}
	return ""
}

func (a account) attributes() *syscall.SysProcAttr {
	// In a group of its own the server outlives a Ctrl-C long enough for its clients to finish.
	attributes := &syscall.SysProcAttr{Setpgid: true}
	switch a {
	case unprivileged:
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	case renamedRoot:
		renameRoot(attributes)
	case currentUser:
	}
	return attributes
}

// abort asks for an immediate shutdown, which also ends every backend and frees shared memory.
func abort(server *os.Process) {
	_ = server.Signal(syscall.SIGQUIT) // It fails only if the server has already gone.
}

// watchdog reads end-of-file when this process dies, however it dies.
const watchdog = `read -r _ && exit
kill -QUIT "$1"
for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "$1" && sleep 0.2; done
rm -rf "$2"`

// tieToThisProcess stops the server and removes dir if this process ends before it calls release.
func tieToThisProcess(server *os.Process, dir string) (release func(), err error) {
	//nolint:noctx // It must outlive every context.
	cmd := exec.Command("/bin/sh", "-c", watchdog, "longshore-pg-watchdog", strconv.Itoa(server.Pid), dir)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		// Either call fails only if the watchdog is already gone.
		_, _ = lifeline.Write([]byte("\n"))
		_ = cmd.Wait()
	}, nil
}
