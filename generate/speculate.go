package generate

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/draft"
	"github.com/verbatim/verbatim/internal/kv"
	"github.com/verbatim/verbatim/internal/pool"
	"github.com/verbatim/verbatim/internal/sched"
)

const (
	// forcedChance is how often a draft of bytes that a constraint forces is right. It is not always, since the model
	// may cut those bytes into other tokens than the tokenizer does.
	forcedChance = 0.9
	// backupCost makes drafts rarer on a state that cannot rewind. Such a state is copied before each draft,
	// and after a wrong guess the right ones run again.
	backupCost = 0.2
	// A lookup that gives fewer tokens than this is a weaker guess than a draft model's.
	strongLookup = 3
	// The steps of a model with fewer bytes than this are too short for their times to mean much.
	leastBytesToTime = 16 << 20
)

// guesser is a sequence's share of speculation.
type guesser struct {
	lookup draft.Lookup
	model  draft.Sequence
}

// speculate gives drafts to the running sequences that are decoding and have none. An error is the draft model's.
func (l *loop) speculate(running []*sched.Sequence) error {
	price := l.draftPrice(running)
	var asked []*sequence
	for _, member := range running {
		seq := owner(member)
		limit := seq.draftLimit()
		if limit <= 0 {
			continue
		}
		seq.Draft = seq.guesser.lookup.Guess(seq.Tokens, limit, price)
		if price.PerToken < forcedChance {
			forced := seq.forcedDraft(limit)
			lookupCoversIt := kv.CommonPrefix(forced, seq.Draft) == len(forced)
			if !lookupCoversIt && !slices.ContainsFunc(forced, l.outOfVocabulary) {
				seq.Draft = forced
				continue
			}
		}
		switch {
		case l.draftModel == nil || len(seq.Draft) >= strongLookup:
		case l.timesSteps && len(running) == 1 && l.costs.WantsPlainStep():
			seq.Draft = nil
		default:
			l.draftModel.Ask(&seq.guesser.model, seq.Tokens, limit, price)
			asked = append(asked, seq)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	if err := l.draftModel.Run(); err != nil {
		return fmt.Errorf("the draft model: %w", err)
	}
	for _, seq := range asked {
		if guesses := seq.guesser.model.Guesses(); len(guesses) > 0 {
			seq.Draft = slices.Clone(guesses)
		}
	}
	return nil
}

// draftPrice returns what a draft costs in this step.
func (l *loop) draftPrice(running []*sched.Sequence) draft.Price {
	rows := 0
	for _, seq := range running {
		rows += min(len(seq.Tokens)-seq.KV.Len(), sched.DefaultChunk)
	}
	price := l.costs.Price(rows)
	if !l.cache.Rewinds {
		price.PerToken += float64(backupCost * (1 - price.PerToken))
	}
	return price
}

// timeDrafts corrects the costs that drafts are planned with, from the time of the pass that has just run.
func (l *loop) timeDrafts(elapsed time.Duration) {
	step := draft.Step{Elapsed: elapsed}
	for _, span := range l.spans {
		step.Known += len(span.Tokens) - span.Drafted
		step.Drafted += span.Drafted
	}
	l.costs.Observe(step)
	if l.draftModel != nil {
		l.draftModel.Observe(l.costs.WithoutDrafts(step))
	}
}

// draftLimit returns the most tokens that may be drafted for seq in this step, which may be 0 or less.
func (seq *sequence) draftLimit() int {
	decoding := seq.generated() > 0 && seq.KV.Len() >= len(seq.Tokens)-1
	if !decoding || len(seq.Draft) > 0 {
		return 0
	}
	// The last token of an output is never run.
	beforeLast := seq.room - seq.generated() - 1
	// The reader's queue also needs room for the token that follows the draft, and for an error.
	inQueue := cap(seq.out) - len(seq.out) - 2
	return min(draft.MaxTokens, beforeLast, inQueue)
}

func (l *loop) outOfVocabulary(id int) bool { return id >= l.engine.model.Spec().Vocab }

// loadDraftModel takes the draft model's memory out of the limit of the main model's cache.
// It returns nil if cfg names none.
func loadDraftModel(
	model *checkpoint.Checkpoint, mainCache *kv.Cache, cfg Config, workers *pool.Pool,
) (*draft.Model, error) {
	if cfg.DraftModel == nil {
		return nil, nil
	}
	small := checkpoint.Of(cfg.DraftModel)
	if err := checkSameVocabulary(model, small); err != nil {
		return nil, err
	}
	cfg.NoPrefixCache = false // It is how a sequence goes back over wrong guesses.
	loaded, cache, err := loadBackend(small, cfg, workers)
	if err != nil {
		return nil, fmt.Errorf("the draft model: %w", err)
	}

	// The two caches divide the limit so as to hold equally many sequences.
	const typicalLength = 1024
	draftNeed := float64(cache.Need(typicalLength))
	mainNeed := float64(mainCache.Need(typicalLength))
	cache.Limit = int64(float64(mainCache.Limit) * draftNeed / (draftNeed + mainNeed))
	mainCache.Limit -= cache.Limit

	return &draft.Model{
		Backend:    loaded,
		Scheduler:  sched.New(cache, cfg.MaxBatchSize, cfg.PrefillChunk),
		Cache:      cache,
		Vocabulary: min(small.Spec().Vocab, model.Spec().Vocab),
		Context:    max(small.Spec().Context, min(small.Spec().LongContext, cfg.MaxSeqLength)),
		Cost:       float64(weightBytes(small, cfg.Quantize, false)) / float64(weightBytes(model, cfg.Quantize, false)),
	}, nil
}

func checkSameVocabulary(model, small *checkpoint.Checkpoint) error {
	ours, err := model.Tokenizer()
	if err != nil {
		return err
	}
	theirs, err := small.Tokenizer()
	if err != nil {
		return fmt.Errorf("the draft model: %w", err)
	}
	const advice = "use a smaller model of the same family"
	// Sizes of one family differ by their padding.
	common := min(ours.Size(), theirs.Size())
	if max(ours.Size(), theirs.Size())-common > common/100 {
		return badSetting("draft_model", "has another vocabulary (%d tokens, not %d): %s",
			theirs.Size(), ours.Size(), advice)
	}
	for id := range common {
		want, got := ours.Bytes(id), theirs.Bytes(id)
		// A base model and its chat model often differ in what their control tokens are called.
		bothControl := ours.IsControl(id) && theirs.IsControl(id)
		if !bytes.Equal(want, got) && !bothControl {
			return badSetting("draft_model", "has another vocabulary (token %d is %.40q, not %.40q): %s",
				id, got, want, advice)
		}
	}
	return nil
}
