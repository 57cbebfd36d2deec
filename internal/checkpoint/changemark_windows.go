package checkpoint

import (
	"os"
	"strconv"
	"syscall"
)

// changeMark differs when the file is replaced by another of the same size and modification time.
func changeMark(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return strconv.FormatInt(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds(), 10)
}
