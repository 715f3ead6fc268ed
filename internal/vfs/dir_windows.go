package vfs

import "golang.org/x/sys/windows"

// SyncDir has nothing to call: Windows cannot flush a directory, and NTFS
// journals changes to names in order.
func SyncDir(string) error { return nil }

func freeBytes(path string) (int64, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return int64(free), err
}
