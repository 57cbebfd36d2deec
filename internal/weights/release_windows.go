package weights

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

// Release drops the resident pages under data, which must be part of a Tensor's Data.
// The bytes stay readable: touching them reads the file again.
func Release(data []byte) {
	if len(data) == 0 {
		return
	}
	// Unlocking pages that are not locked takes them out of the working set, and reports an error.
	_ = windows.VirtualUnlock(uintptr(unsafe.Pointer(unsafe.SliceData(data))), uintptr(len(data)))
}
