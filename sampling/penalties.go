package sampling

import (
	"cmp"
	"maps"
	"slices"
)

// penalties are the changes to logits that come before masks and temperature.
type penalties struct {
	biases                          []bias
	repetition, presence, frequency float64
	seen                            []occurrence // by id; empty if no penalty is on
}

type bias struct {
	id     int
	amount float64
}

// An occurrence with a count of 0 is of a token that is only in the prompt.
type occurrence struct{ id, count int }

func newPenalties(o Options, prompt []int, vocabulary int) (penalties, error) {
	p := penalties{
		repetition: valueOr(o.RepetitionPenalty, 1),
		presence:   valueOr(o.PresencePenalty, 0),
		frequency:  valueOr(o.FrequencyPenalty, 0),
	}
	for _, id := range slices.Sorted(maps.Keys(o.LogitBias)) {
		if id >= vocabulary {
			return p, badSetting("logit_bias", "must name this model's token ids, from 0 to %d, not %d", vocabulary-1, id)
		}
		p.biases = append(p.biases, bias{id, o.LogitBias[id]})
	}
	if p.repetition != 1 {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(prompt))) {
			p.seen = append(p.seen, occurrence{id: id})
		}
	}
	return p, nil
}

// idle reports whether apply would change nothing.
func (p *penalties) idle() bool { return len(p.biases) == 0 && len(p.seen) == 0 }

// apply keeps finite logits finite, so that only a mask can ban a token.
func (p *penalties) apply(logits []float32) {
	for _, b := range p.biases {
		logits[b.id] = saturate(float64(logits[b.id]) + b.amount)
	}
	for _, token := range p.seen {
		x := logits[token.id]
		if x < 0 {
			x = saturate(float64(x) * p.repetition)
		} else {
			x = saturate(float64(x) / p.repetition)
		}
		if token.count > 0 {
			// The conversion keeps the product from fusing with the subtraction.
			x = saturate(float64(x) - float64(p.frequency*float64(token.count)) - p.presence)
		}
		logits[token.id] = x
	}
}

// record adds a token to the output.
func (p *penalties) record(id int) {
	if p.repetition == 1 && p.presence == 0 && p.frequency == 0 {
		return
	}
	i, found := slices.BinarySearchFunc(p.seen, id, func(o occurrence, id int) int { return cmp.Compare(o.id, id) })
	if !found {
		p.seen = slices.Insert(p.seen, i, occurrence{id: id})
	}
	p.seen[i].count++
}
