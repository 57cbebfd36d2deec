package mem

import "golang.org/x/sys/unix"

// AdviseHugePages asks for huge pages under a mapping. For a file that is not in the page cache yet, a recent
// kernel then reads it into huge pages, which every later run maps and unmaps at almost no cost.
func AdviseHugePages(region []byte) {
	_ = unix.Madvise(region, unix.MADV_HUGEPAGE) // only a hint
}
