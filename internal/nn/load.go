package nn

import (
	"fmt"
	"slices"

	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/quant"
	"github.com/verbatim/verbatim/internal/weights"
)

// loader finds a spec's tensors and checks their shapes. It keeps the first error and goes on with
// empty values. Matrices that cannot stay in the file are only noted, for pack.
type loader struct {
	tensors  *weights.Set
	prefix   string
	quantize quant.Type // what float matrices become; F32 leaves them as stored

	used     map[string]bool
	ropes    map[*arch.Rope]*rope
	toPack   []packing
	resident int64 // bytes of weights once loaded
	err      error
}

func newLoader(spec *arch.Spec, tensors *weights.Set, quantize quant.Type) *loader {
	l := &loader{tensors: tensors, quantize: quantize, used: map[string]bool{}, ropes: map[*arch.Rope]*rope{}}
	for _, l.prefix = range spec.Prefixes {
		if _, ok := tensors.Tensor(l.prefix + spec.Embedding.Name + ".weight"); ok {
			break
		}
	}
	return l
}

func (l *loader) fail(format string, args ...any) {
	if l.err == nil {
		l.err = fmt.Errorf(format, args...)
	}
}

// resolve looks under the checkpoint's prefix, and then at the top, where output heads are.
func (l *loader) resolve(name string) string {
	if _, ok := l.tensors.Tensor(l.prefix + name); !ok {
		if _, ok := l.tensors.Tensor(name); ok {
			return name
		}
	}
	return l.prefix + name
}

func (l *loader) has(name string) bool {
	_, ok := l.tensors.Tensor(l.resolve(name))
	return ok
}

func (l *loader) tensor(name string, shape ...int) (weights.Tensor, bool) {
	name = l.resolve(name)
	l.used[name] = true
	t, err := l.tensors.Require(name)
	if err != nil {
		l.fail("%w", err)
	} else if !slices.Equal(t.Shape, shape) {
		l.fail("tensor %s has the shape %v, but the model's configuration implies %v", name, t.Shape, shape)
	}
	return t, l.err == nil
}

func (l *loader) vector(name string, size int) []float32 {
	t, ok := l.tensor(name, size)
	if !ok {
		return nil
	}
	v := kernel.Resize([]float32(nil), size)
	t.Type.Dequantize(v, t.Data)
	l.resident += int64(4 * size)
	return v
}

func (l *loader) norm(spec arch.Norm, size int) norm {
	n := norm{Norm: spec, weight: l.vector(spec.Name+".weight", size)}
	if spec.Centered {
		n.bias = l.vector(spec.Name+".bias", size)
	}
	return n
}

func (l *loader) linear(spec arch.Linear) *linear { return l.linearAs(spec, l.quantize) }

func (l *loader) linearAs(spec arch.Linear, quantize quant.Type) *linear {
	if spec.Name == "" {
		return nil
	}
	out, stored := new(linear), max(spec.FusedRows, spec.Rows)
	if spec.Bias == arch.Required || spec.Bias == arch.Optional && l.has(spec.Name+".bias") {
		if bias := l.vector(spec.Name+".bias", stored); bias != nil {
			out.bias = bias[spec.FirstRow:][:spec.Rows]
		}
	}
	shape := []int{stored, spec.Columns}
	if spec.Transposed {
		slices.Reverse(shape)
	}
	t, ok := l.tensor(spec.Name+".weight", shape...)
	if !ok {
		return out
	}
	p := packing{Linear: spec, dst: out, src: t, kind: t.Type}
	if quantize != quant.F32 && t.Type.Layout() == nil && spec.Columns%quantize.BlockWeights() == 0 {
		p.kind = quantize
	}
	l.resident += int64(p.bytes())
	if p.kind == t.Type && kernel.InPlace(t.Type) && !spec.Transposed {
		out.Matrix = kernel.NewMatrix(t.Type, spec.Rows, spec.Columns, t.Data[spec.FirstRow*t.Type.RowBytes(spec.Columns):])
	} else {
		l.toPack = append(l.toPack, p)
	}
	return out
}

// table returns a matrix whose rows are only looked up, so that it can stay in the file.
func (l *loader) table(spec arch.Linear) *linear {
	if spec.Name == "" {
		return nil
	}
	t, _ := l.tensor(spec.Name+".weight", spec.Rows, spec.Columns)
	return &linear{Matrix: kernel.NewTable(t.Type, spec.Rows, spec.Columns, t.Data)}
}

// ends returns the embedding and the output head, which may be one matrix.
func (l *loader) ends(spec *arch.Spec) (embedding, head *linear) {
	quantize := l.quantize
	if quantize == quant.Q4_0 {
		quantize = quant.Q8_0 // four bits here cost far more accuracy than they save time
	}
	if spec.Head.Name == "" || spec.Head.Optional && !l.has(spec.Head.Name+".weight") {
		head = l.linearAs(spec.Embedding, quantize)
		return head, head
	}
	return l.table(spec.Embedding), l.linearAs(spec.Head, quantize)
}

// checkAllUsed refuses a tensor that nothing reads, since it stands for a feature that we would ignore.
func (l *loader) checkAllUsed() {
	for _, name := range l.tensors.Names() {
		if !l.used[name] {
			l.fail("the model has a tensor %q, which its family does not have here; this variant is not supported", name)
		}
	}
}
