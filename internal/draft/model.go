package draft

import (
	"errors"
	"slices"
	"time"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/sched"
)

// initialModelRate is the acceptance rate that a draft model starts with.
const initialModelRate acceptanceRate = 0.8

// Each sequence keeps a balance of the time that its drafts have saved and cost, in steps of the main model. It gets
// no draft while that is below zero, which bounds what a poor draft model can cost.
const (
	openingBalance = 1.5
	allowance      = 0.01 // for each step, so that guessing is tried again
	largestBalance = 8    // so that a good start does not pay for a long bad run
)

// promptRowCost is about what a token of a prompt takes, as a share of a step.
const promptRowCost = 0.15

// Model drafts the likeliest tokens of a smaller model. In each of the main model's steps, the engine calls
// [Model.Ask] for the sequences that want a draft, then [Model.Run] once, and then reads [Sequence.Guesses].
type Model struct {
	// Backend, Scheduler and Cache are the smaller model's own. The cache must share prefixes.
	Backend   backend.Backend
	Scheduler *sched.Scheduler
	Cache     *kv.Cache
	// Vocabulary and Context are what both models have.
	Vocabulary, Context int
	// Cost is about the time of the smaller model's step, as a share of the main model's.
	Cost float64

	batch      []backend.Span
	passTime   time.Duration // of the last pass that only guessed, or 0 once Observe has used it
	correction float64       // what the clock says to add to Cost
}

// Sequence is the draft model's copy of one of the main model's sequences. The zero value is ready to use.
type Sequence struct {
	seq   sched.Sequence // its Tokens are the known ones, and then the guesses
	known int
	rate  acceptanceRate

	patience int // the steps in which it was asked, less those that reading its tokens has cost
	balance  float64

	// These describe the draft that is being made.
	chance float64 // that all of its guesses are right
	price  Price
	limit  int
}

// Ask has the next Run guess at most limit tokens after tokens, which must extend those of the last call.
// The draft ends where its chance no longer covers a token's price and the smaller model's own cost.
func (m *Model) Ask(s *Sequence, tokens []int, limit int, price Price) {
	if s.seq.Owner == nil {
		s.seq.Owner = s
		s.rate = initialModelRate
		s.balance = openingBalance
		m.Scheduler.Add(&s.seq)
	}
	m.catchUp(s, tokens)
	s.chance = 1
	s.patience++
	s.price = price
	s.price.PerToken += m.cost() // Each guess takes a whole step of the smaller model.
	s.limit = min(limit, m.Context-len(tokens))
	fits := m.Cache.Need(len(tokens)+s.limit) <= m.Cache.Limit
	// Reading a long prompt would be wasted on a short answer, so it waits until the answer has taken as long.
	reading := int(float64(len(tokens)-s.seq.KV.Len()) * promptRowCost * m.cost())
	affordable := s.patience >= reading && s.balance >= 0
	s.seq.Parked = !fits || !affordable || s.expectedProfit() <= 0
	if !s.seq.Parked {
		s.patience -= reading
		return
	}
	// The rate is measured only while guesses are made. It drifts back up, so that a low one is tested again.
	s.rate += (initialModelRate - s.rate) / 64
}

func (m *Model) cost() float64 { return m.Cost + m.correction }

// catchUp learns how many of the last guesses were right, and replaces them with the real tokens.
func (m *Model) catchUp(s *Sequence, tokens []int) {
	guesses := s.Guesses()
	right := kv.CommonPrefix(guesses, tokens[s.known:])
	for i := range min(right+1, len(guesses), len(tokens)-s.known) {
		s.rate.update(i < right)
	}
	s.balance += allowance
	if len(guesses) > 0 {
		s.balance += float64(right) - s.price.PerDraft - float64(float64(len(guesses))*s.price.PerToken)
	}
	s.balance = min(s.balance, largestBalance)

	kept := min(s.known+right, len(tokens)-1) // The last token must run, to give logits.
	s.seq.Tokens = s.seq.Tokens[:kept]
	for _, token := range tokens[kept:] {
		// The main model may have rows of padding that the smaller one lacks.
		s.seq.Tokens = append(s.seq.Tokens, min(token, m.Vocabulary-1))
	}
	s.known = len(tokens)
	s.seq.Wanted = len(tokens) - 1

	// To take wrong guesses out of the cache, give it all up and reuse the prefix that was right.
	if s.seq.KV.Len() > kept {
		m.Cache.Release(&s.seq.KV)
		m.Cache.Reuse(&s.seq.KV, s.seq.Tokens[:kept])
	}
}

// Run makes the guesses that were asked for. A long prompt may take several calls, so that the main model is not
// held up. An error is the back end's.
func (m *Model) Run() error {
	for range MaxTokens {
		running := m.Scheduler.Admit()
		if len(running) == 0 {
			break
		}
		spans, err := m.Scheduler.Plan()
		if starved, ok := errors.AsType[*sched.StarvedError](err); ok {
			// Guesses only save time, so without memory there are none.
			starved.Sequence.Parked = true
			m.Cache.Release(&starved.Sequence.KV)
			continue
		}
		m.batch = sched.AppendBatch(m.batch[:0], spans)
		start := time.Now()
		if err := m.Backend.Forward(m.batch, m.useLogits(spans)); err != nil {
			return err
		}
		if !slices.ContainsFunc(m.batch, func(span backend.Span) bool { return len(span.Tokens) > 2 }) {
			m.passTime = time.Since(start)
		}
		m.Scheduler.Commit()
	}
	return nil
}

// Observe corrects Cost, given the time that the main model's step after Run would have taken without drafts.
func (m *Model) Observe(step time.Duration) {
	if m.passTime == 0 || step <= 0 {
		// A cost that is too high stops the passes that would correct it.
		m.correction -= float64(m.correction / 256)
		return
	}
	measured := min(float64(m.passTime)/float64(step), 2*m.cost()) // The pass may have been interrupted.
	m.correction += float64((measured - m.cost()) / 8)
	m.passTime = 0
}

func (m *Model) useLogits(spans []sched.Span) func(span, row int, logits []float32) {
	return func(span, _ int, logits []float32) {
		spans[span].Sequence.Owner.(*Sequence).guess(logits[:m.Vocabulary])
	}
}

// Remove frees what m holds for s.
func (m *Model) Remove(s *Sequence) {
	if s.seq.Owner != nil {
		m.Scheduler.Remove(&s.seq)
	}
}

// Close frees the smaller model. Every sequence must have been removed.
func (m *Model) Close() {
	m.Cache.Close()
	m.Backend.Close()
}

// Guesses returns what Run made of the last Ask. It is valid until the next.
func (s *Sequence) Guesses() []int { return s.seq.Tokens[s.known:] }

// expectedProfit returns the tokens that a draft is likely to give, less its price.
func (s *Sequence) expectedProfit() float64 {
	profit := -s.price.PerDraft
	chance := 1.0
	for range s.limit {
		chance *= float64(s.rate)
		profit += max(float64(chance)-s.price.PerToken, 0)
	}
	return profit
}

func (s *Sequence) worthAnotherGuess() bool {
	return len(s.Guesses()) < s.limit && s.chance*float64(s.rate) >= s.price.PerToken
}

// guess adds the likeliest token to the draft.
func (s *Sequence) guess(logits []float32) {
	top := kernel.Max(logits)
	id := slices.Index(logits, top)
	if id < 0 { // Some logit is not a number.
		s.seq.Parked = true
		return
	}
	// The token's probability is 1 over this sum. It tells the model's good guesses from its bad ones.
	total := kernel.Exp(logits, logits, top, 1)
	s.chance /= float64(total)
	s.seq.Tokens = append(s.seq.Tokens, id)
	s.seq.Wanted++
	s.seq.Parked = !s.worthAnotherGuess()
}
