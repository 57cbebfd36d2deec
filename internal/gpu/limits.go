package gpu

import (
	"fmt"
	"time"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/opencl"
)

// MeasureLimits returns how many bytes the device reads from its memory in a second, and how many float32
// multiply-adds it does. Each is the best of several tries.
func (d Device) MeasureLimits() (bytes, multiplyAdds float64, err error) {
	const loads, rounds, tries = 16, 4096, 5
	v, err := d.variant()
	if err != nil {
		return 0, 0, d.unusable(err)
	}
	r, err := newRunner(d.Device, v, backend.Config{Threads: 1})
	if err != nil {
		return 0, 0, d.unusable(err)
	}
	defer r.close()

	size := int(min(2<<30, d.LargestBuffer, d.Spare()/4)) // far more than a cache holds
	readers, spinners := size/(v.lanes*loads*loadBytes), 1<<14
	if d.IsCPU {
		spinners = 1 << 6
	}
	memory, result := r.queue.NewBuffer(size), r.queue.NewBuffer(4)
	r.queue.Clear(memory, 0, size/4*4)
	rate := func(work int, name string, groups int, args ...any) float64 {
		start := time.Now()
		r.launch(limitsProgram, name, opencl.Grid{groups, 1, 1}, args...)
		err = r.queue.Wait()
		return float64(work) / time.Since(start).Seconds()
	}
	for range tries {
		bytes = max(bytes, rate(readers*v.lanes*loads*loadBytes, "read_memory", readers, result, memory, loads))
		multiplyAdds = max(multiplyAdds,
			rate(spinners*v.lanes*rounds*4, "multiply_and_add", spinners, result, float32(0.5), rounds))
	}
	if err != nil {
		return 0, 0, fmt.Errorf("the device %s failed: %w", d, err)
	}
	return bytes, multiplyAdds, nil
}
