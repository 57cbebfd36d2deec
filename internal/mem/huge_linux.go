package mem

import "golang.org/x/sys/unix"

func adviseHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // only a hint
}
