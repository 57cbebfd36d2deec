// Package sampling turns a model's logits into tokens and logprobs.
//
// [Options.Resolve] checks settings and decides between greedy decoding and
// sampling. A [Sampler] picks the tokens of one sequence, and a [Distribution]
// gives logprobs. Equal inputs give equal bits on every CPU; the [manual]
// defines them.
//
// [manual]: https://github.com/verbatim/verbatim/blob/main/docs/sampling.md
package sampling
