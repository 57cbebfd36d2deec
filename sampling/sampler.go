package sampling

import (
	"fmt"
	"sync"

	"github.com/verbatim/verbatim/internal/kernel"
)

// maxVocabulary keeps the sum of all weights within 64 bits.
const maxVocabulary = 1 << 23

// A Sampler picks the tokens of one sequence, in order. It is not safe for
// concurrent use, but different Samplers are independent.
type Sampler struct {
	options    Options
	order      []filter
	vocabulary int
	penalties  penalties
	key        drawKey
	position   uint64
}

// Scratch memory is as large as the vocabulary, so Samplers share it.
var survivorsPool = sync.Pool{New: func() any { return new(survivors) }}

// A Sequence is what a Sampler's picks depend on, besides its options and the logits.
type Sequence struct {
	// Prompt is the token ids before the first pick. It may be empty.
	Prompt []int
	// Sample tells apart several samples of one prompt and seed, from 0.
	Sample int
	// Vocabulary is the number of logits at each position.
	Vocabulary int
}

// New returns a Sampler for seq. Options that are not resolved yet are resolved first.
func New(options Options, seq Sequence) (*Sampler, error) {
	prompt, sample, vocabulary := seq.Prompt, seq.Sample, seq.Vocabulary
	options, _, err := options.Resolve()
	if err != nil {
		return nil, err
	}
	if vocabulary < 1 || vocabulary > maxVocabulary {
		return nil, fmt.Errorf("the vocabulary must have from 1 to %d tokens, not %d", maxVocabulary, vocabulary)
	}
	if sample < 0 {
		return nil, badSetting("sample", "must be 0 or more, not %d", sample)
	}
	for _, id := range prompt {
		if id < 0 || id >= vocabulary {
			return nil, badSetting("prompt_token_ids", "must be this model's token ids, from 0 to %d, not %d", vocabulary-1, id)
		}
	}
	s := &Sampler{options: options, vocabulary: vocabulary, key: newDrawKey(*options.Seed, prompt, sample)}
	if s.order, err = parseFilterOrder(options.FilterOrder); err != nil {
		return nil, err
	}
	if s.penalties, err = newPenalties(options, prompt, vocabulary); err != nil {
		return nil, err
	}
	return s, nil
}

// Next picks the next token from the model's logits, which it may overwrite.
// mask, unless nil, is called after the penalties and sets the logits of banned
// tokens to -Inf.
//
// It is an error if a logit is NaN or infinite before the mask, or if the mask
// bans every token. An error leaves the Sampler as it was.
func (s *Sampler) Next(logits []float32, mask func(logits []float32)) (id int, err error) {
	if len(logits) != s.vocabulary {
		return 0, fmt.Errorf("got %d logits for a vocabulary of %d tokens", len(logits), s.vocabulary)
	}
	if mask != nil || !s.penalties.idle() {
		// Either could hide a fault of the model's from the check in index.
		if isNaN(kernel.Max(logits)) {
			return 0, errNotFinite
		}
		s.penalties.apply(logits)
		if mask != nil {
			mask(logits)
		}
	}
	kept := survivorsPool.Get().(*survivors)
	defer func() {
		kept.logits = nil // the caller's memory
		survivorsPool.Put(kept)
	}()
	if err := kept.index(logits, mask != nil); err != nil {
		return 0, err
	}
	id = kept.best
	if !s.options.Greedy() {
		s.filter(kept)
		id = kept.pick(s.key.at(s.position))
	}
	s.penalties.record(id)
	s.position++
	return id, nil
}

func (s *Sampler) filter(kept *survivors) {
	kept.start(*s.options.Temperature)
	for _, f := range s.order {
		switch {
		case !s.options.uses(f):
		case f == topK:
			kept.topK(*s.options.TopK)
		case f == topP:
			kept.topP(*s.options.TopP)
		case f == minP:
			kept.minP(*s.options.MinP)
		}
	}
}
