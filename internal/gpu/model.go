// Package gpu is the back end for OpenCL devices. It gives the same bits as package reference.
//
// The host only queues kernels, which are in the folder kernels, and waits once a step for the logits. Read it in
// this order:
//
//   - forward.go, then attention.go, experts.go and recurrent.go: a step, as launches.
//   - product.go, elementwise.go and tensor.go: the operations that those share.
//   - matrix.go, pack.go and unpack.go: how weights lie on the device, and the code that reads each block type.
//   - memory.go and step.go: the cache, and the tables that find a token's part of it.
//   - selftest.go: the known answers that a device must give before it is used.
package gpu

import (
	"errors"
	"fmt"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/opencl"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/weights"
)

// model is a model on a device. It is a [backend.Backend].
type model struct {
	*memory
	device Device
	layers *layers.Model
	runner *runner
	logits []float32
}

// Load is a [backend.Loader].
func (d Device) Load(spec *arch.Spec, tensors *weights.Set, cfg backend.Config) (backend.Backend, error) {
	bound, layout, err := backend.Prepare(spec, tensors, cfg)
	if err != nil {
		return nil, err
	}
	m, err := d.load(bound, layout, cfg)
	if err != nil {
		return nil, d.unusable(err)
	}
	return m, nil
}

func (d Device) unusable(err error) error {
	if errors.Is(err, opencl.ErrOutOfMemory) {
		err = fmt.Errorf("%w: close other programs that use it, or use a smaller model or another device", err)
	}
	return fmt.Errorf("cannot use the device %s: %w", d, err)
}

func (d Device) load(bound *layers.Model, layout *backend.Layout, cfg backend.Config) (*model, error) {
	v, err := d.variant()
	if err != nil {
		return nil, err
	}
	r, err := newRunner(d.Device, v, cfg)
	if err != nil {
		return nil, err
	}
	m := &model{memory: newMemory(r, layout), device: d, layers: bound, runner: r}
	if err := m.warmUp(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// warmUp runs one token, which sends every weight to the device, and compiles and proves every program.
func (m *model) warmUp() error {
	span := backend.Span{Pages: make([]backend.Block, 1), Tokens: []int{0}, Logits: 1}
	var err error
	if m.layout.PageBytes > 0 {
		if span.Pages[0], err = m.Allocate(backend.Page); err != nil {
			return err
		}
		defer m.Free(span.Pages[0])
	}
	if m.layout.StateBytes > 0 {
		if span.State, err = m.Allocate(backend.State); err != nil {
			return err
		}
		defer m.Free(span.State)
	}
	return m.run([]backend.Span{span})
}

// run leaves the logits that the spans want in m.logits.
func (m *model) run(spans []backend.Span) error {
	var logits tensor
	if err := mem.CatchFault(func() { logits = newStep(m.runner, m.memory, spans).forward(m.layers) }); err != nil {
		return err
	}
	if logits.rows == 0 {
		return m.queue.Wait()
	}
	m.logits = kernel.Resize(m.logits, logits.rows*logits.width)
	return m.queue.Read(kernel.View[byte](m.logits), logits.floats, 0)
}

// Forward runs the spans as one batch, and waits for the device once.
func (m *model) Forward(spans []backend.Span, use func(span, row int, logits []float32)) error {
	err := m.run(spans)
	if errors.Is(err, opencl.ErrOutOfMemory) {
		err = fmt.Errorf("%w: lower the cache memory or the prefill chunk", err)
	}
	if err != nil {
		return fmt.Errorf("the device %s failed: %w", m.device, err)
	}
	firstRows := make([]int, len(spans)+1)
	for i, span := range spans {
		firstRows[i+1] = firstRows[i] + span.Logits
	}
	vocabulary := m.layers.Head.Rows
	m.runner.workers.Run(len(spans), pool.Func(func(_, span int) {
		for row := range spans[span].Logits {
			use(span, row, m.logits[(firstRows[span]+row)*vocabulary:][:vocabulary])
		}
	}))
	return nil
}

// Layout gives the format of blocks, which is the same on the device.
func (m *model) Layout() *backend.Layout { return m.layout }

// Device names the device, and counts the host's threads, which load and sample.
func (m *model) Device() backend.Device {
	return backend.Device{Name: m.device.ID, Threads: m.runner.workers.Threads()}
}

// Close frees all that the model has on the device.
func (m *model) Close() { m.runner.close() }
