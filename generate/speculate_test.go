package generate

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/internal/checkpoint"
	"github.com/verbatim/verbatim/internal/draft"
	"github.com/verbatim/verbatim/internal/mem"
	"github.com/verbatim/verbatim/sampling"
)

const llamaQ4 = "../testdata/models/gguf/tiny-llama-q4_0.gguf"

// repetitive favours a few letters, so that guesses are often right and often wrong.
func repetitive(t *testing.T, path string, options sampling.Options) Request {
	tok, err := open(t, path).Tokenizer()
	require.NoError(t, err)
	options.LogitBias = map[int]float64{}
	for _, letter := range []string{"a", "b", "c"} {
		id, ok := tok.ID(letter)
		require.True(t, ok)
		options.LogitBias[id] = 30
	}
	r := scored(exactly(120, randomIDs(1, 10)), 3)
	r.Sampling = options
	return r
}

// speculated checks that r gives the same with and without speculation, and that drafts were both
// accepted and rejected.
func speculated(t *testing.T, path string, cfg Config, r Request) (*Result, Stats) {
	t.Helper()
	plain, engine := start(t, path, Config{NoSpeculation: true}), start(t, path, cfg)
	got := run(t, engine, r)
	requireSame(t, run(t, plain, r), got)
	require.Zero(t, plain.Stats().DraftsAccepted+plain.Stats().DraftsRejected)
	stats := engine.Stats()
	require.Positive(t, stats.DraftsAccepted)
	require.Positive(t, stats.DraftsRejected)
	return got, stats
}

func TestSpeculationChangesNothing(t *testing.T) {
	for _, path := range []string{llama, windowed, recurrent, mamba, latent} {
		for name, options := range map[string]sampling.Options{
			"greedy":  {FrequencyPenalty: new(0.2)},
			"sampled": {Temperature: new(1.0), Seed: new(uint64(1)), TopP: new(0.9)},
			"penalised": {
				Temperature: new(0.7), Seed: new(uint64(2)), TopK: new(2),
				RepetitionPenalty: new(1.1), PresencePenalty: new(0.5), FrequencyPenalty: new(0.02),
			},
		} {
			t.Run(filepath.Base(path)+"/"+name, func(t *testing.T) {
				got, _ := speculated(t, path, Config{}, repetitive(t, path, options))
				// Alternatives and logprobs are the model's own, as in scoring, which has no sampler.
				again := runAlone(t, path, scored(exactly(0, slices.Concat(got.PromptTokenIDs, ids(got.Tokens))), 3))[0]
				assert.Equal(t, bits(again.PromptTokens[len(got.PromptTokenIDs):]), bits(got.Tokens))
			})
		}
	}
}

func TestSpeculationWithMinPOnNegativeLogits(t *testing.T) {
	r := repetitive(t, llama, sampling.Options{Temperature: new(1.0), Seed: new(uint64(1)), MinP: new(0.05)})
	for id := range vocabulary {
		r.Sampling.LogitBias[id] -= 100
	}
	got, _ := speculated(t, llama, Config{}, r)
	assert.Regexp(t, `^[abc]{120}$`, got.Text)
}

func TestAnOutputMayEndInsideADraft(t *testing.T) {
	r := repetitive(t, llama, sampling.Options{FrequencyPenalty: new(0.2)})
	whole, _ := speculated(t, llama, Config{}, r)
	for end := 100; end < 110; end++ {
		r.Settings.Stop = []string{whole.Text[end-3 : end]}
		r.Settings.MinTokens = new(end - 3)
		got, _ := speculated(t, llama, Config{}, r)
		assert.Equal(t, FinishStop, got.FinishReason)
	}
}

func TestForcedBytesBecomeDrafts(t *testing.T) {
	// Nothing here repeats, and the model cuts some of it into other tokens than the tokenizer.
	regex := `[0-9]QZJX#@ the [0-9]VKW%&! and [0-9]`
	r := Request{PromptTokenIDs: randomIDs(1, 10), Settings: Settings{Regex: &regex}}
	for _, r := range []Request{r, scored(sampled(r, 1), 2)} {
		_, stats := speculated(t, llama, Config{}, r)
		assert.GreaterOrEqual(t, stats.DraftsAccepted, 8)
	}
}

func TestSpeculationInABatchWithLittleMemory(t *testing.T) {
	var requests []Request
	for i := range 6 {
		r := repetitive(t, llama, sampling.Options{Temperature: new(0.5), Seed: new(uint64(i))})
		r.PromptTokenIDs = randomIDs(i, 5+i)
		requests = append(requests, r)
	}
	want := runAlone(t, llama, requests...)
	cfg := Config{CacheMemory: pages(t, llama, 16), MaxBatchSize: 3, PrefillChunk: 5, DraftModel: open(t, llamaQ4)}
	engine := start(t, llama, cfg)
	for i, got := range runTogether(t, engine, requests) {
		requireSame(t, want[i], got)
	}
	stats := engine.Stats()
	assert.Positive(t, min(stats.DraftsAccepted, stats.DraftsRejected))
	assert.LessOrEqual(t, stats.PeakCacheBytes, cfg.CacheMemory)
}

func TestADraftModelIsNamedWhenItsShareOfMemoryIsMissed(t *testing.T) {
	r := exactly(1, randomIDs(1, 100))
	cfg := Config{CacheMemory: pages(t, llama, 5)}
	run(t, start(t, llama, cfg), r)
	cfg.DraftModel = open(t, llamaQ4)
	for _, err := range start(t, llama, cfg).Stream(t.Context(), r) {
		assert.ErrorIs(t, err, ErrOutOfMemory)
		assert.ErrorContains(t, err, "more than the draft model leaves")
	}
}

func TestADraftModelGuessesWhereTheTextDoesNotRepeat(t *testing.T) {
	r := scored(exactly(100, randomIDs(1, 70)), 2)
	cool := sampled(r, 1)
	cool.Sampling.Temperature = new(0.1)
	for _, r := range []Request{r, cool} {
		lookup := start(t, llama, Config{})
		run(t, lookup, r)
		_, stats := speculated(t, llama, Config{DraftModel: open(t, llamaQ4)}, r)
		assert.Greater(t, stats.DraftsAccepted, lookup.Stats().DraftsAccepted)
	}
}

func TestADraftModelThatIsNeverRightCostsLittle(t *testing.T) {
	// At this temperature each of the tokens is about as likely as any other.
	r := sampled(exactly(200, randomIDs(1, 10)), 1)
	r.Sampling = sampling.Options{Temperature: new(100.0), Seed: new(uint64(1))}
	l, err := newLoop(checkpoint.Of(open(t, llama)), Config{DraftModel: open(t, llamaQ4)}, mem.ProcessLimit())
	require.NoError(t, err)
	perGuess := l.draftModel.Cost + l.costs.Price(1).PerToken
	go l.run()
	defer l.engine.Close()
	run(t, l.engine, r)
	rejected := l.engine.Stats().DraftsRejected
	assert.Positive(t, rejected)
	assert.Less(t, float64(rejected)*perGuess, 0.03*200)
}

func TestDraftsThatArePricedByTheClockChangeNothing(t *testing.T) {
	r := repetitive(t, llama, sampling.Options{FrequencyPenalty: new(0.2)})
	l, err := newLoop(checkpoint.Of(open(t, llama)), Config{DraftModel: open(t, llamaQ4)}, mem.ProcessLimit())
	require.NoError(t, err)
	l.timesSteps = true
	go l.run()
	got := run(t, l.engine, r)
	l.engine.Close()
	requireSame(t, runAlone(t, llama, r)[0], got)
	assert.NotEqual(t, draft.NewCosts(), l.costs)
}

func TestADraftModelWithAStateGoesBackOverItsWrongGuesses(t *testing.T) {
	eachStatefulModel(t, func(t *testing.T, path string) {
		// The model is its own draft, so it is wrong only where the penalty changes the pick.
		r := exactly(80, randomIDs(1, 40))
		r.Sampling.PresencePenalty = new(2.0)
		l, err := newLoop(checkpoint.Of(open(t, path)), Config{DraftModel: open(t, path)}, mem.ProcessLimit())
		require.NoError(t, err)
		l.draftModel.Cost = 0
		go l.run()
		defer l.engine.Close()
		requireSame(t, runAlone(t, path, r)[0], run(t, l.engine, r))
		stats := l.engine.Stats()
		assert.Positive(t, stats.DraftsRejected)
		assert.Greater(t, stats.DraftsAccepted, 20, "it is right again after a wrong guess")
	})
}

func TestADraftModelWithAnotherVocabularyIsRefused(t *testing.T) {
	other := edited(t, llama, "tokenizer.json", func(data []byte) []byte {
		return []byte(strings.NewReplacer(`"Q"`, `"Z"`, `"Z"`, `"Q"`).Replace(string(data)))
	})
	_, err := New(open(t, llama), Config{DraftModel: open(t, other)})
	assert.ErrorContains(t, err, `draft_model has another vocabulary (token`)
}
