package pool

import (
	"runtime"

	"github.com/klauspost/cpuid/v2"
)

// fastCores returns 0 if the CPU has no more threads than cores, or does not say.
func fastCores() int {
	if cpuid.CPU.ThreadsPerCore <= 1 {
		return 0
	}
	return runtime.NumCPU() / cpuid.CPU.ThreadsPerCore
}
