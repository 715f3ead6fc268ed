//go:build unix

package main

import (
	"os/exec"
	"syscall"
)

// isolate gives a program its own process group. The terminal's Ctrl-C then
// passes it by, so that it can finish, and a timeout ends its children too:
// none may go on with an entry that is about to be retried.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
