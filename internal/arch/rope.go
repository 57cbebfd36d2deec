package arch

import (
	"maps"
	"math"

	"github.com/verbatim/verbatim/internal/kernel"
)

// Rope describes rotary position embeddings.
type Rope struct {
	// Frequencies has one entry for each pair of dimensions that rotates. They are rounded to float32 where
	// transformers rounds them, since a position multiplies any difference.
	Frequencies []float32
	Magnitude   float64 // scales sines and cosines
	Neighbours  bool    // pairs are neighbouring dimensions, not one from each half
	Divisors    string  // an optional tensor that divides the frequencies
}

// rope reads the older spelling (rope_theta beside rope_scaling), the newer (rope_parameters) and GGUF's.
func (c *config) rope(headSize, context int) *Rope {
	p := &config{values: maps.Clone(c.values), gguf: c.gguf, err: c.err}
	defer func() { c.err = p.err }()
	for _, name := range []string{"rope_parameters", "rope_scaling"} {
		maps.Copy(p.values, field[map[string]any](p, name, nil))
	}
	dimensions := p.count("rope.dimension_count", int(float64(headSize)*p.positive("partial_rotary_factor", 1)), headSize)
	if dimensions%2 != 0 {
		p.fail("head_dim", "leaves an odd number of dimensions (%d) to rotate", dimensions)
	}
	base := p.positive("rope_theta", 10000)
	r := &Rope{Magnitude: 1, Divisors: p.tensor("", "rope_freqs")}
	for i := range dimensions / 2 {
		r.Frequencies = append(r.Frequencies, 1/float32(kernel.Pow(base, float64(float32(2*i)/float32(dimensions)))))
	}

	switch kind := p.text("rope_type", p.text("type", "default")); kind {
	case "default", "none":
	case "linear":
		r.slow(p.positive("factor", 0), func(int, float64) float64 { return 1 })
	case "llama3":
		r.scaleLlama3(p, context)
	case "yarn":
		r.scaleYaRN(p, base, context)
	default:
		p.fail("rope_type", "%q is not supported", kind)
	}
	return r
}

// slow divides a share of each frequency by a factor.
func (r *Rope) slow(factor float64, share func(pair int, frequency float64) float64) {
	for i, f := range r.Frequencies {
		slowed := float32(max(0, min(1, share(i, float64(f)))))
		r.Frequencies[i] = float32(f/float32(factor)*slowed) + float32(f*(1-slowed))
	}
}

func (r *Rope) scaleLlama3(c *config, context int) {
	original := float64(c.size("original_max_position_embeddings", context))
	low, high := c.positive("low_freq_factor", 0), c.positive("high_freq_factor", 0)
	r.slow(c.positive("factor", 0), func(_ int, frequency float64) float64 {
		turns := original * frequency / (2 * math.Pi)
		return (high - turns) / max(high-low, 1e-9)
	})
}

func (r *Rope) scaleYaRN(c *config, base float64, context int) {
	original := float64(c.size("original_max_position_embeddings", context))
	factor := c.positive("factor", float64(context)/original)
	pairs := float64(len(r.Frequencies))
	pairThatTurns := func(times float64) float64 {
		return pairs * kernel.Log(original/(times*2*math.Pi)) / kernel.Log(base)
	}
	low, high := pairThatTurns(c.positive("beta_fast", 32)), pairThatTurns(c.positive("beta_slow", 1))
	if c.flag("truncate", true) {
		low, high = math.Floor(low), math.Ceil(high)
	}
	if low, high = max(low, 0), min(high, pairs+pairs-1); low == high {
		high += 0.001
	}
	r.slow(factor, func(pair int, _ float64) float64 { return (float64(pair) - low) / (high - low) })

	magnitude := func(weight float64) float64 { return float64(0.1*weight*kernel.Log(max(factor, 1))) + 1 }
	r.Magnitude = magnitude(1)
	if over, under := field(c, "mscale", 0.0), field(c, "mscale_all_dim", 0.0); over != 0 && under != 0 {
		r.Magnitude = magnitude(over) / magnitude(under)
	}
	r.Magnitude = c.positive("attention_factor", r.Magnitude) * c.positive("rope.scaling.attn_factor", 1)
}
