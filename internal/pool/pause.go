//go:build amd64 || arm64

package pool

// pause tells the CPU that this thread is spinning, which saves power and leaves the core to its sibling thread.
func pause()
