//go:build !linux && !darwin && !windows

package pool

func fastCores() int { return 0 }
