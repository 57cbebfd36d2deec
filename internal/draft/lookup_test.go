package draft

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

// replay returns the steps and the guesses that output takes after prompt.
func replay(prompt, output []int, price Price) (steps, guessed int) {
	var l Lookup
	text := slices.Concat(prompt, output)
	for at := len(prompt); at < len(text); at++ {
		steps++
		guesses := l.Guess(text[:at], min(MaxTokens, len(text)-at-1), price)
		guessed += len(guesses)
		for _, guess := range guesses {
			if guess != text[at] {
				break
			}
			at++
		}
	}
	return steps, guessed
}

func noise(seed uint64, n, vocabulary int) []int {
	rng := rand.New(rand.NewPCG(seed, 0))
	tokens := make([]int, n)
	for i := range tokens {
		tokens[i] = rng.IntN(vocabulary)
	}
	return tokens
}

func TestLookupFollowsTheLongestMatchAndThenTheLatest(t *testing.T) {
	assert.Equal(t, []int{4}, new(Lookup).Guess([]int{1, 2, 3, 4, 2, 3, 5, 1, 2, 3}, 1, Price{}))
	assert.Equal(t, []int{5}, new(Lookup).Guess([]int{2, 3, 4, 2, 3, 5, 2, 3}, 1, Price{}))
	assert.Equal(t, []int{2, 1, 2, 1, 2}, new(Lookup).Guess([]int{1, 2, 1}, 5, Price{}),
		"a cycle runs into its own guesses")
	assert.Empty(t, new(Lookup).Guess([]int{1, 2, 3}, 5, Price{}))
	assert.Empty(t, new(Lookup).Guess([]int{1}, 5, Price{}))
}

func TestAnEditedPassageTakesFewSteps(t *testing.T) {
	passage := noise(1, 400, 1000)
	edited := slices.Clone(passage)
	for at := 20; at < len(edited); at += 40 {
		edited[at] = -1
	}
	steps, _ := replay(passage, edited, typicalPrice(1))
	assert.Less(t, steps, len(edited)/4)
}

func TestDraftsShrinkWhenTheyFailAndAsTheBatchGrows(t *testing.T) {
	// A small vocabulary is full of matches that mean nothing.
	_, guessed := replay(noise(1, 1000, 20), noise(2, 1000, 20), typicalPrice(1))
	assert.Less(t, guessed, 100)

	passage := noise(1, 100, 1000)
	length := func(batch int) int {
		return len(new(Lookup).Guess(slices.Concat(passage, passage[:20]), MaxTokens, typicalPrice(batch)))
	}
	assert.Equal(t, []int{MaxTokens, 5, 1, 0}, []int{length(1), length(8), length(32), length(256)})
}

func typicalPrice(rows int) Price {
	costs := NewCosts()
	return costs.Price(rows)
}

func TestOnlyALongRepeatIsWorthADearDraft(t *testing.T) {
	passage := noise(1, 100, 1000)
	after := func(repeated int, perDraft float64) []int {
		tokens := slices.Concat(passage, passage[:repeated])
		return new(Lookup).Guess(tokens, MaxTokens, Price{PerToken: 0.2, PerDraft: perDraft})
	}
	assert.NotEmpty(t, after(3, 0))
	assert.Empty(t, after(3, 1))
	assert.NotEmpty(t, after(20, 1))
}
