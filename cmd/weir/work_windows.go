package main

import (
	"os/exec"
	"syscall"
)

// isolate gives a program its own process group. The console's Ctrl-C then
// passes it by, so that it can finish.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}
