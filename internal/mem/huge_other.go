//go:build !linux

package mem

func adviseHugePages([]byte) {}
