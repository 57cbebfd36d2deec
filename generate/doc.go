// Package generate turns requests into streams of tokens.
//
// An [Engine] runs one loop for all its requests: admit, plan, forward, mask,
// sample, check stops, deliver. A result depends only on the model and the
// request. It is the same, to the last bit of every logprob, whatever else is
// running, whatever was cached, and on whichever CPU.
package generate
