//go:build !linux

package pool

func allowedCPUs() []int { return nil }
