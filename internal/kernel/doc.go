// Package kernel is the arithmetic of the forward pass: matrix products, attention, norms and activations. Every
// operation gives the same bits on every CPU; docs/numerics.md has the rules.
//
// # Definitions and routines
//
// Each operation is written twice. Its definition is plain Go, and runs anywhere. A routine is SIMD assembly that
// computes the same bits faster. The command in gen writes the routines for each instruction set, and one set is
// chosen at start-up (isa.go). An operation calls that set's routine if it has one, and otherwise runs the definition.
// routines.go is the interface between the Go code and the assembly.
//
// # Chains
//
// Floating-point addition is not associative, so a sum has the same bits everywhere only if its order is fixed. A chain
// is one accumulator that takes its terms in ascending order. Long sums use 16 chains, so that they can be vectorised
// at any width: term i goes to chain i mod 16, and the chains are then added in a fixed tree (scalar.go).
//
// # Matrix products
//
// A [Matrix] holds weights, and an [Input] holds the activations of a batch of tokens. [Matrix.Mul] multiplies a range
// of rows by a range of tokens, by one of these methods:
//
//	weights  method          used for
//	float    mulFloat        the definition (mul_float.go)
//	float    mulFloatTiles   a few tokens: register tiles that read the rows in place (mul_float.go)
//	float    mulFloatOuter   many tokens: outer products with transposed rows (mul_outer.go)
//	block    mulBlock        the definition (mul_block.go)
//	block    mulBlockPanels  any number of tokens: rows interleaved into panels (mul_panels.go, panels.go)
//
// # Attention
//
// A [Head] says where one head's keys and values are in the pages of the KV cache (pages.go). An [Attention] computes
// what some [Queries] read from them (attention.go).
//
// The package starts no goroutines. Callers cut the work into pieces, and give each thread its own [Scratch]. No way of
// cutting it changes a result.
package kernel
