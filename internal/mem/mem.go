// Package mem gives out large blocks of memory that the garbage collector neither counts nor scans.
package mem

import (
	"fmt"

	"github.com/edsrzf/mmap-go"
)

// Alloc returns zeroed, page-aligned memory, in huge pages where the system offers them.
func Alloc(size int) ([]byte, error) {
	region, err := mmap.MapRegion(nil, size, mmap.COPY, mmap.ANON, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot allocate %d MiB: %w", size>>20, err)
	}
	AdviseHugePages(region)
	return region, nil
}

// Free releases what Alloc returned.
func Free(region []byte) {
	_ = (*mmap.MMap)(&region).Unmap() // fails only for memory that is not ours
}
