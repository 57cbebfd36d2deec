package gpu

import (
	"errors"
	"fmt"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
	"github.com/verbatim/verbatim/internal/opencl"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/quant"
)

// A runner launches kernels on one queue. It compiles a program, and sends a weight to the device, when a launch
// first needs it. Like its queue, it keeps its first error until the next wait.
type runner struct {
	device  *opencl.Device
	variant variant
	queue   *opencl.Queue
	workers *pool.Pool
	read    matrixSource
	// prove checks a program before its first use.
	prove func(program) error

	programs map[program]*opencl.Program
	stacks   map[*layers.Matrix][]*stack // by the first of the matrices that are multiplied together
	tables   map[quant.Type]*opencl.Buffer
	norms    map[*layers.Norm]*opencl.Buffer
	vectors  map[*float32]*opencl.Buffer // by the first element

	scratch     []*opencl.Buffer
	scratchUsed int // how many of those hold something that is still wanted

	work work
}

// work counts the most that the products load and compute, with their padding and unused places.
type work struct{ weightBytes, multiplyAdds int64 }

func newRunner(device *opencl.Device, v variant, cfg backend.Config) (*runner, error) {
	queue, err := device.NewQueue()
	if err != nil {
		return nil, err
	}
	return &runner{
		device:   device,
		variant:  v,
		queue:    queue,
		workers:  cfg.StartWorkers(),
		read:     (*layers.Matrix).ReadRows,
		prove:    func(p program) error { return proveOnce(device, v, p) },
		programs: map[program]*opencl.Program{},
		stacks:   map[*layers.Matrix][]*stack{},
		tables:   map[quant.Type]*opencl.Buffer{},
		norms:    map[*layers.Norm]*opencl.Buffer{},
		vectors:  map[*float32]*opencl.Buffer{},
	}, nil
}

func (r *runner) close() {
	r.queue.Close()
	r.workers.Close()
}

func (r *runner) launch(p program, name string, grid opencl.Grid, args ...any) {
	if r.programs[p] == nil && r.queue.Err() == nil {
		var err error
		r.programs[p], err = r.build(p)
		r.queue.Fail(err)
	}
	r.queue.Launch(r.programs[p], name, grid, r.variant.lanes, args...)
}

func (r *runner) build(p program) (*opencl.Program, error) {
	if p == recurrentProgram && !r.device.Has("cl_khr_fp64") {
		return nil, errors.New("it has no float64, which this model's recurrent layers need: use another device")
	}
	built, err := r.device.Build(p.source(r.variant))
	if err != nil {
		return nil, fmt.Errorf("its driver cannot compile the %s kernels: %w", p, err)
	}
	return built, r.prove(p)
}

// across returns a grid with a lane for each number of some rows.
func (r *runner) across(width, rows int) opencl.Grid {
	return opencl.Grid{ceilDiv(width, r.variant.lanes), rows, 1}
}

// temporary returns room for that many 32-bit words, until scratchUsed is put back to an earlier value.
func (r *runner) temporary(words int) *opencl.Buffer {
	if r.scratchUsed == len(r.scratch) {
		r.scratch = append(r.scratch, nil)
	}
	buffer := &r.scratch[r.scratchUsed]
	r.scratchUsed++
	if *buffer == nil || (*buffer).Size < 4*words {
		r.queue.Release(*buffer)
		*buffer = r.queue.NewBuffer(4 * (words + words/8)) // with some to spare, as contexts grow step by step
	}
	return *buffer
}

// send puts values, whose size is whole words, in a temporary buffer. They must not change until the next wait.
func send[T any](r *runner, values []T) *opencl.Buffer {
	if len(values) == 0 {
		return nil
	}
	bytes := kernel.View[byte](values)
	buffer := r.temporary(len(bytes) / 4)
	r.queue.Write(buffer, 0, bytes)
	return buffer
}

// vector returns the device's copy of some of the model's floats, or nil if there are none.
func (r *runner) vector(values []float32) *opencl.Buffer {
	if len(values) == 0 {
		return nil
	}
	if r.vectors[&values[0]] == nil {
		r.vectors[&values[0]] = keep(r, values)
	}
	return r.vectors[&values[0]]
}

// norm returns the device's copy of a norm, or of several in a row, in the form of kernels/norm.cl.
func (r *runner) norm(norms ...*layers.Norm) *opencl.Buffer {
	if norms[0] != nil && r.norms[norms[0]] == nil {
		var values []float32
		for _, n := range norms {
			values = append(values, n.Epsilon, float32(cBool(n.Bias != nil)))
			values = append(values, n.Weight...)
			values = append(values, n.Bias...)
		}
		r.norms[norms[0]] = keep(r, values)
	}
	return r.norms[norms[0]]
}
