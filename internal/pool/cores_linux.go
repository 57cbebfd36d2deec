package pool

import (
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// fastCores returns 0 if the system does not say.
func fastCores() int { return countFastCores(os.DirFS("/sys/devices/system/cpu"), allowedCPUs()) }

// countFastCores counts the cores behind some logical CPUs. It leaves out those with under half the capacity of the
// best, such as Arm's little cores. Faster efficiency cores count, since stealing gives them as much as they can do.
func countFastCores(sys fs.FS, cpus []int) int {
	capacities := map[string]int{} // by the list of a core's threads
	best := 0
	for _, cpu := range cpus {
		siblings, err := fs.ReadFile(sys, fmt.Sprintf("cpu%d/topology/thread_siblings_list", cpu))
		if err != nil {
			return 0
		}
		// Older kernels have no such file. Every capacity is then 0, and every core counts.
		text, _ := fs.ReadFile(sys, fmt.Sprintf("cpu%d/cpu_capacity", cpu))
		capacity, _ := strconv.Atoi(strings.TrimSpace(string(text)))
		capacities[string(siblings)] = capacity
		best = max(best, capacity)
	}
	cores := 0
	for _, capacity := range capacities {
		if 2*capacity >= best {
			cores++
		}
	}
	return cores
}

// allowedCPUs lists the logical CPUs that the process may run on, or none if the system does not say.
func allowedCPUs() []int {
	var set unix.CPUSet
	if err := unix.SchedGetaffinity(0, &set); err != nil {
		return nil
	}
	var cpus []int
	count := set.Count()
	for cpu := 0; len(cpus) < count; cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
