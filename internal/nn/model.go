package nn

import (
	"cmp"
	"fmt"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/layers"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/weights"
)

// Model is a loaded model. It is a [backend.Backend].
type Model struct {
	backend.HostMemory
	layout *backend.Layout
	isa    string

	embedding, positions, head *linear
	embeddingScale             float32
	embeddingNorm              *layers.Norm
	layerInputs                *layerInputs
	layers                     []layer
	finalNorm                  *layers.Norm
	ropes                      []*rope
	// lastCacheWriter is the last layer that writes to a sequence's blocks. Later ones only read them.
	lastCacheWriter int

	packed []byte // holds the matrices that could not stay in the file
	panels panelMaker
	pass   pass
}

// layer is a [layers.Layer] that is ready to run. A part that the model does not have is nil.
type layer struct {
	parallel bool

	mixerNorm   *layers.Norm
	mixerInputs []*linear // give pass.mixerInput
	mixer       mixer
	mixerOutput *linear // takes pass.mixerOutput
	afterMixer  *layers.Norm

	mlpNorm  *layers.Norm
	mlp      *mlp
	experts  *experts
	afterMLP *layers.Norm

	input      *mlp
	afterInput *layers.Norm
	scale      *float32
}

// mixer is the part of a layer that lets a token see earlier ones: attention, a convolution or a recurrence.
// It makes pass.mixerOutput from pass.mixerInput. That takes two calls, so that rows which are needed only for the
// cache can be dropped in between.
type mixer interface {
	// writeCache adds every row to its sequence's blocks. It returns the buffer that the rest of the layer reads:
	// mixerInput if readCache has work left to do, and otherwise mixerOutput.
	writeCache(p *pass) *activations
	// readCache completes mixerOutput for the rows that are left.
	readCache(p *pass)
}

// Load is a [backend.Loader]. It returns [mem.ErrFault] if the weights' file has been cut short.
func Load(spec *arch.Spec, tensors *weights.Set, cfg backend.Config) (backend.Backend, error) {
	isa, err := kernel.ISA()
	if err != nil {
		return nil, err
	}
	source, layout, err := backend.Prepare(spec, tensors, cfg)
	if err != nil {
		return nil, err
	}
	b := newBuilder(layout)
	m := b.model(source)
	m.isa = isa
	m.pass.start(source.Width, cfg.StartWorkers())

	fault := mem.CatchFault(func() { err = m.readMatrices(b, source.Matrices) })
	if err := cmp.Or(fault, err); err != nil {
		m.Close()
		return nil, fmt.Errorf("loading the weights: %w", err)
	}
	return m, nil
}

// readMatrices converts the matrices that cannot stay in the file, and brings the others into memory.
func (m *Model) readMatrices(b *builder, matrices []*layers.Matrix) error {
	var inFile []*layers.Matrix
	var toPack []packing
	for _, matrix := range matrices {
		switch {
		case matrix.OnDisk: // products read it from the file
		case matrix.InFile() != nil:
			inFile = append(inFile, matrix)
		default:
			toPack = append(toPack, packing{src: matrix, dst: b.linear(matrix)})
		}
	}
	if err := m.pack(toPack); err != nil {
		return err
	}
	m.readAdapters(b, matrices)
	linears := b.linearsOf(inFile...)
	m.pass.pool.Run(len(linears), pool.Func(func(_, task int) { linears[task].Touch() }))
	for i, matrix := range inFile {
		m.panels.add(linears[i], matrix.InFile(), true)
	}
	for _, p := range toPack {
		m.panels.add(p.dst, p.data, false)
	}
	return nil
}

// Layout returns the format of the model's blocks.
func (m *Model) Layout() *backend.Layout { return m.layout }

// Device returns the instruction set and the number of threads in use.
func (m *Model) Device() backend.Device {
	return backend.Device{Name: m.isa, Threads: m.pass.pool.Threads()}
}

// Close ends the threads and frees the packed weights.
func (m *Model) Close() {
	m.pass.pool.Close()
	for _, memory := range [][]byte{m.packed, m.panels.memory} {
		if memory != nil {
			mem.Free(memory)
		}
	}
	m.packed = nil
	m.panels = panelMaker{}
}
