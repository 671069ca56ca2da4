package localpg

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// account is who the server runs as: on Windows, always the current user.
type account struct{}

func accountFor(_, _ string) account             { return account{} }
func (account) own(string) error                 { return nil }
func (account) describe() string                 { return "" }
func (account) attributes() *syscall.SysProcAttr { return nil }

func abort(server *os.Process) {
	_ = server.Kill() // It fails only if the server has already gone.
}

// tieToThisProcess puts the server in a job object, whose processes end when its last handle closes.
func tieToThisProcess(server *os.Process, _ string) (release func(), err error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	release = func() { _ = windows.CloseHandle(job) }
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		// WithHandle fails only for a process that has ended, which needs no watching.
		_ = server.WithHandle(func(handle uintptr) { err = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
