//go:build !linux

package ollama

import "syscall"

// processAttributes has no parent-death signal to ask for here, so only Close stops the server.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
