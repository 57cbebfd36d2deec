package nn

import (
	"github.com/verbatim/verbatim/internal/arch"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/quant"
)

// LayoutVersion must rise when a byte of a page or a state changes its place or meaning: they are kept on disk.
const LayoutVersion = 1

// layout gives each layer its place in a sequence's memory. A state begins with what the convolution and
// recurrent layers keep. Then comes a ring of pages for the window layers, so a short sequence touches
// only the start of its state.
type layout struct {
	kvType           quant.Type
	context, maxSpan int

	pageBytes                     int
	recurrentBytes, ringPageBytes int
	ringPages                     int
}

func (l *layout) stateBytes() int { return l.recurrentBytes + l.ringPages*l.ringPageBytes }

// region is some floats of a state.
type region struct{ offset, length int }

func (l *layout) reserveFloats(n int) region {
	const line = 64
	r := region{l.recurrentBytes, n}
	l.recurrentBytes += pieces(4*n, line) * line
	return r
}

func (r region) in(span *Span) []float32 {
	return kernel.View[float32](span.State[r.offset:][:4*r.length])
}

// cache is where a layer's keys and values lie.
type cache struct {
	firstHead kernel.Head
	ring      *layout // nil if they are in the sequence's pages
}

// reserveCache leaves a window in the pages if it is much of the context: a ring costs every sequence
// its full size, and would then save little.
func (l *layout) reserveCache(a *arch.Attention) cache {
	c, used := cache{}, &l.pageBytes
	if a.Window > 0 && 3*a.Window <= l.context {
		c.ring, used = l, &l.ringPageBytes
		l.ringPages = max(l.ringPages, pieces(a.Window+l.maxSpan, PageTokens)+1)
	}
	c.firstHead = kernel.Head{Type: l.kvType, Size: a.HeadSize, Offset: *used}
	*used += a.KVHeads * c.firstHead.Bytes()
	return c
}

// head returns where a head of keys and values lies in a page.
func (c *cache) head(i int) kernel.Head {
	h := c.firstHead
	h.Offset += i * h.Bytes()
	return h
}

func (c *cache) page(span *Span, number int) []byte {
	l := c.ring
	if l == nil {
		return span.Pages[number]
	}
	if len(span.Tokens) > l.maxSpan {
		panic("nn: a span is longer than Config.MaxSpan")
	}
	return span.State[l.recurrentBytes+number%l.ringPages*l.ringPageBytes:][:l.ringPageBytes]
}

// pages lists the pages of some positions, the first of which starts one.
func (c *cache) pages(span *Span, positions kernel.Range, reuse *[][]byte) [][]byte {
	if c.ring == nil {
		return span.Pages[positions.Start/PageTokens:]
	}
	*reuse = (*reuse)[:0]
	for position := positions.Start; position < positions.End; position += PageTokens {
		*reuse = append(*reuse, c.page(span, position/PageTokens))
	}
	return *reuse
}
