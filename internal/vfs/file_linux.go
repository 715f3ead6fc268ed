package vfs

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// openFile spares the five system calls by which os.OpenFile learns that a file cannot be polled.
func openFile(path string, flags int) (*os.File, error) {
	for {
		switch fd, err := unix.Open(path, flags|unix.O_CLOEXEC, 0o600); {
		case err == nil:
			return os.NewFile(uintptr(fd), path), nil
		case !errors.Is(err, unix.EINTR):
			return nil, &os.PathError{Op: "open", Path: path, Err: err}
		}
	}
}

// openDirect returns nil on file systems that refuse direct I/O.
func openDirect(path string) *os.File {
	f, err := openFile(path, os.O_RDWR|unix.O_DIRECT)
	if err != nil {
		return nil
	}
	return f
}

// CreateUnnamed implements FS.
func (d *Dir) CreateUnnamed() (File, error) { return d.open("", unix.O_TMPFILE) }

// Hold implements FS. After any failure, closing the file frees the rest at once.
func (d *Dir) Hold(name string) (free func(nameIsGone bool)) {
	const stepBytes = 4 << 20
	f, err := openFile(filepath.Join(d.path, name), os.O_RDWR)
	if err != nil {
		return func(bool) {}
	}
	return func(nameIsGone bool) {
		defer f.Close()
		var info unix.Stat_t
		if !nameIsGone || unix.Fstat(int(f.Fd()), &info) != nil || info.Nlink > 0 || info.Size <= stepBytes || !onlyOpenHere(f) {
			return
		}
		for size := info.Size - stepBytes; size > 0 && f.Truncate(size) == nil; {
			size -= stepBytes
		}
	}
}

// onlyOpenHere rests on the kernel granting a write lease only on a file that
// has no other descriptor, in any process.
func onlyOpenHere(f *os.File) bool {
	_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if err == nil {
		_, err = unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_UNLCK)
	}
	return err == nil
}

// ReadCached must not run beside Close. The call cannot block, so the Go
// scheduler need not be told of it.
func (f *osFile) ReadCached(p []byte, offset int64) bool {
	into := unix.Iovec{Base: unsafe.SliceData(p)}
	into.SetLen(len(p))
	n, _, errno := syscall.RawSyscall6(unix.SYS_PREADV2, f.Fd(), uintptr(unsafe.Pointer(&into)), 1, uintptr(offset), uintptr(offset>>32), unix.RWF_NOWAIT)
	return errno == 0 && int(n) == len(p)
}

// syncData skips the timestamps, which would cost a journal commit.
func syncData(f *os.File) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var syncErr error = unix.EINTR
	err = raw.Control(func(fd uintptr) {
		for errors.Is(syncErr, unix.EINTR) {
			syncErr = unix.Fdatasync(int(fd))
		}
	})
	if err == nil && syncErr != nil {
		return &os.PathError{Op: "sync", Path: f.Name(), Err: syncErr}
	}
	return err
}
