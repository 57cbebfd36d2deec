//go:build !linux

package mem

// AdviseHugePages does nothing here.
func AdviseHugePages([]byte) {}
