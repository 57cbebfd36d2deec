// Package arch turns a model's configuration into a list of layers. It reads no weights.
package arch

// Spec describes a model to the forward pass.
type Spec struct {
	Family                string
	Vocab, Context, Width int

	// Prefixes are the ways in which checkpoints start the names of their tensors.
	Prefixes []string
	// Exhaustive means that a tensor which the spec does not name would have changed the result.
	Exhaustive bool

	Embedding Linear
	Positions Linear // learned position embeddings, if it has a name
	Layers    []Layer
	FinalNorm Norm
	Head      Linear // the embedding serves if it has no name, or is optional and missing
}

// Layer is attention and then a feed-forward network, each added to the residual stream.
type Layer struct {
	AttentionNorm, MLPNorm Norm
	Attention              Attention
	MLP                    MLP
}

// Presence says whether a checkpoint holds a tensor.
type Presence uint8

// GGUF metadata is silent on biases and tied heads: there, the tensor's presence decides.
const (
	Absent Presence = iota
	Required
	Optional
)

// Linear is the tensor Name.weight, with a row for each output, and perhaps Name.bias.
type Linear struct {
	Name          string
	Rows, Columns int
	Bias          Presence
	Optional      bool
	Transposed    bool // stored with a column for each output

	// A fused tensor of FusedRows holds this one from FirstRow on.
	FirstRow, FusedRows int
}

// split cuts a fused tensor into parts with the given numbers of rows.
func (l Linear) split(rows ...int) []Linear {
	parts, first := make([]Linear, len(rows)), 0
	for i, n := range rows {
		parts[i] = l
		parts[i].FirstRow, parts[i].Rows, parts[i].FusedRows = first, n, l.Rows
		first += n
	}
	return parts
}

// Norm is RMSNorm or, if Centered, LayerNorm with a bias.
type Norm struct {
	Name     string
	Epsilon  float32
	Centered bool
}

// Attention is causal, grouped-query attention.
type Attention struct {
	Query, Key, Value, Output Linear
	Heads, KVHeads, HeadSize  int
	Scale                     float32
	Rope                      *Rope // shared by the layers that rotate alike; nil for none
}

// MLP is Down(Activation(Up(x))) or, if Gate has a name, Down(Activation(Gate(x)) * Up(x)).
type MLP struct {
	Gate, Up, Down Linear
	Activation     Activation
}

// Activation is an element-wise function.
type Activation uint8

// GELU is the tanh form.
const (
	SiLU Activation = iota
	GELU
)
