package ollama

import "syscall"

// processAttributes has the kernel stop the server if we are killed. SIGTERM lets it stop its runners.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
}
