//go:build unix && !linux

package localpg

import "syscall"

// renameRoot needs Linux. Elsewhere PostgreSQL itself explains that it will not run as root.
func renameRoot(*syscall.SysProcAttr) {}
