package pool

import "golang.org/x/sys/unix"

// fastCores leaves out the efficiency cores of Apple's chips. It returns 0 if the system does not say.
func fastCores() int {
	cores, _ := unix.SysctlUint32("hw.physicalcpu")
	if name, _ := unix.Sysctl("hw.perflevel1.name"); name == "Efficiency" {
		slow, _ := unix.SysctlUint32("hw.perflevel1.physicalcpu")
		cores -= slow
	}
	return int(cores)
}
