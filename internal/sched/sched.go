// Package sched plans the engine's steps: which sequences run, and how many
// rows of each. It does no I/O and sees no tensors.
//
// Sequences are served in order of arrival. One that needs memory takes it from
// those that are parked or came later, which compute theirs again when their
// turn comes. So the first that can run always does, and none waits for ever.
package sched

import (
	"cmp"
	"math"
	"slices"

	"github.com/verbatim/verbatim/internal/kv"
)

// The sizes of a step, unless the user chooses others.
const (
	DefaultMaxBatch = 32
	DefaultChunk    = 256
)

// lookahead is how many sequences beyond the batch are searched for shared prefixes.
const lookahead = 64

// Sequence is what the scheduler knows of a request. Its owner updates the
// exported fields as the rows of a step give their logits, and between steps.
type Sequence struct {
	// Tokens is the prompt and the output so far.
	Tokens []int
	// Draft is a guess at what follows Tokens, to be run as extra rows.
	Draft []int
	// Wanted is the first position whose logits the owner has yet to see.
	// It is always a position of Tokens.
	Wanted int
	// Fork is a length of Tokens that sequences yet to come will begin with, or 0.
	Fork int
	// Parked holds the sequence out of steps.
	Parked bool
	// State is what the cache holds for the sequence.
	State kv.Sequence
	// Owner is for the caller to find its own record by.
	Owner any
}

// Span is the consecutive rows that one sequence runs in a step.
type Span struct {
	Sequence *Sequence
	Start    int
	Tokens   []int
	Logits   int // how many of the last Tokens want logits
	Drafted  int // how many of the last Tokens are guesses
	Accepted int // how many of those were right; set by Commit
}

// Scheduler holds the queue of sequences. It is not safe for concurrent use.
type Scheduler struct {
	cache       *kv.Cache
	maxBatch    int
	chunk       int
	queue       []*Sequence
	batch       []*Sequence
	spans       []Span
	rows        []int
	preemptions int
}

// New returns a scheduler whose steps run at most maxBatch sequences: one row
// for each that is decoding, and at most chunk rows of prompts and drafts.
// A size of 0 stands for the default.
func New(cache *kv.Cache, maxBatch, chunk int) *Scheduler {
	return &Scheduler{cache: cache, maxBatch: cmp.Or(maxBatch, DefaultMaxBatch), chunk: min(cmp.Or(chunk, DefaultChunk), math.MaxInt32)}
}

// Add puts seq at the back of the queue.
func (s *Scheduler) Add(seq *Sequence) { s.queue = append(s.queue, seq) }

// AddFirst puts seq at the front. It is for short work that ends an earlier
// request, whose prefix would not outlast the queue.
func (s *Scheduler) AddFirst(seq *Sequence) { s.queue = slices.Insert(s.queue, 0, seq) }

// Remove takes seq out of the queue, between steps, and frees its memory.
func (s *Scheduler) Remove(seq *Sequence) {
	s.cache.Release(&seq.State)
	at := slices.Index(s.queue, seq)
	s.queue = slices.Delete(s.queue, at, at+1)
}

// Preemptions returns how often a sequence has had to give up its memory.
func (s *Scheduler) Preemptions() int { return s.preemptions }

// Admit chooses the sequences that Plan may run. The result is valid until the
// next call.
func (s *Scheduler) Admit() []*Sequence {
	clear(s.batch)
	s.batch = s.batch[:0]
	for _, seq := range s.queue {
		if !seq.Parked && len(s.batch) < s.maxBatch {
			s.batch = append(s.batch, seq)
		}
	}
	return s.batch
}

// Plan returns the spans of the next step, with memory set aside for them. There
// is at least one if a sequence was admitted and the cache can hold it alone.
// It fails if the system has no more memory; remove every sequence then.
func (s *Scheduler) Plan() ([]Span, error) {
	clear(s.spans)
	s.spans, s.rows = s.spans[:0], s.rows[:0]
	budget := s.chunk
	for _, seq := range s.batch {
		if !seq.decoding() {
			if budget == 0 {
				continue
			}
			if coming := s.cache.Reuse(&seq.State, seq.Tokens[:seq.Wanted]); coming {
				continue
			}
			s.foresee(seq)
		}
		if !s.makeRoom(seq) {
			break
		}
		if seq.decoding() {
			budget++
		}
		span := s.span(seq, budget)
		budget -= len(span.Tokens)
		if err := s.cache.Extend(&seq.State, span.Tokens, span.Drafted > 0); err != nil {
			return nil, err
		}
		s.spans = append(s.spans, span)
	}
	return s.spans, nil
}

// Commit keeps what the planned step computed, up to each span's first wrong guess.
func (s *Scheduler) Commit() {
	for i, span := range s.spans {
		seq := span.Sequence
		right := kv.CommonPrefix(span.Tokens, seq.Tokens[span.Start:])
		s.spans[i].Accepted = right - (len(span.Tokens) - span.Drafted)
		s.cache.Commit(&seq.State, right)
	}
}

// foresee tells the cache which of seq's prefixes others are waiting for.
func (s *Scheduler) foresee(seq *Sequence) {
	if !s.cache.Snapshots() {
		return
	}
	s.cache.Expect(&seq.State, seq.Tokens[:seq.Fork])
	for _, other := range s.queue[:min(len(s.queue), len(s.batch)+lookahead)] {
		if other == seq || other.decoding() {
			continue
		}
		shared := kv.CommonPrefix(seq.Tokens, other.Tokens)
		// To get the logits of a token of its own, it runs the one before.
		if other.Wanted < len(other.Tokens)-1 || shared == len(other.Tokens) {
			shared--
		}
		if shared > other.State.Len() {
			s.cache.Expect(&seq.State, seq.Tokens[:shared])
		}
	}
}

func (seq *Sequence) decoding() bool { return seq.State.Len() == len(seq.Tokens)-1 }

// span takes the next rows of seq, at most limit of them.
func (s *Scheduler) span(seq *Sequence, limit int) Span {
	start := seq.State.Len()
	if page := s.cache.PageTokens; s.cache.Snapshots() && len(s.queue) == 1 && start == 0 && len(seq.Tokens) > page {
		// The rest of its batch may be moments behind, and a state cannot go back for them.
		limit = min(limit, page/2)
	}
	end := s.cache.Reach(&seq.State, len(seq.Tokens), min(len(seq.Tokens)+len(seq.Draft), start+limit))
	drafted := max(end-len(seq.Tokens), 0)
	first := len(s.rows)
	s.rows = append(s.rows, seq.Tokens[start:end-drafted]...)
	s.rows = append(s.rows, seq.Draft[:drafted]...)
	return Span{Sequence: seq, Start: start, Tokens: s.rows[first:], Logits: max(end-seq.Wanted, 0), Drafted: drafted}
}

// makeRoom reports whether all of seq's tokens fit, after preempting others if
// need be. To begin a prompt only to be preempted would waste the work, so a
// prompt also leaves a page for each sequence ahead of it to grow into.
func (s *Scheduler) makeRoom(seq *Sequence) bool {
	need := len(seq.Tokens)
	if !seq.decoding() {
		need += len(s.spans) * s.cache.PageTokens
	}
	for s.cache.Room(&seq.State) < need {
		victim := s.victim(seq)
		if victim == nil {
			return false
		}
		s.preemptions++
		if victim.Parked {
			// If it kept its place, each token that its slow reader took would preempt others.
			s.Remove(victim)
			s.Add(victim)
		} else {
			s.cache.Release(&victim.State)
		}
	}
	return true
}

// victim returns the sequence that gives up its memory for seq: one that is
// parked, else the last to have come after seq.
func (s *Scheduler) victim(seq *Sequence) *Sequence {
	var latest *Sequence
	later := false
	for _, other := range s.queue {
		switch holds := other.State.Len() > 0; {
		case holds && other.Parked:
			return other
		case holds && later:
			latest = other
		}
		later = later || other == seq
	}
	return latest
}
