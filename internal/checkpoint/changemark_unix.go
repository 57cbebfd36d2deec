//go:build unix

package checkpoint

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// changeMark differs after any write to the file, even one that restores its size and modification time.
func changeMark(path string) string {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return ""
	}
	return fmt.Sprintf("%d/%d", stat.Ino, stat.Ctim.Nano())
}
