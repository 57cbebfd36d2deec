package main

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"os"
	"slices"
)

// baseline is what llama-perplexity's --kl-divergence-base file holds.
type baseline struct {
	vocabulary int
	tokens     []int
	rows       []baseRow
}

// logprobRange is how far below the best a logprob is kept, and how low one counts in the divergence.
const logprobRange = 16

// baseRow is one distribution: token i has the logprob lowest + step*steps[i].
type baseRow struct {
	step, lowest float32
	steps        []uint16
}

func newBaseRow(logits []float32) baseRow {
	floor := slices.Max(logits) - logprobRange
	row := baseRow{
		step:   float32(logprobRange) / math.MaxUint16,
		lowest: float32(float64(floor) - logSumExp(logits)),
		steps:  make([]uint16, len(logits)+len(logits)%2), // the file pads a row to four bytes
	}
	for i, logit := range logits {
		row.steps[i] = uint16(math.Round(float64(max(logit-floor, 0) / row.step)))
	}
	return row
}

// divergence is KL(row ‖ softmax(logits)).
func (row baseRow) divergence(logits []float32) (sum float64) {
	total := logSumExp(logits)
	for i, logit := range logits {
		if base := float64(row.lowest + row.step*float32(row.steps[i])); base > -logprobRange {
			sum += math.Exp(base) * (base - (float64(logit) - total))
		}
	}
	return sum
}

func logSumExp(logits []float32) float64 {
	best, sum := float64(slices.Max(logits)), 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - best)
	}
	return best + math.Log(sum)
}

func argmax[T cmp.Ordered](values []T) int { return slices.Index(values, slices.Max(values)) }

func (b *baseline) write(path string) error {
	counts := []int32{chunkTokens, int32(b.vocabulary), int32(len(b.tokens) / chunkTokens)}
	tokens := make([]int32, len(b.tokens))
	for i, id := range b.tokens {
		tokens[i] = int32(id)
	}
	parts := []any{[]byte("_logits_"), counts, tokens}
	for _, row := range b.rows {
		parts = append(parts, row.step, row.lowest, row.steps)
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for _, part := range parts {
		err = cmp.Or(err, binary.Write(out, binary.LittleEndian, part))
	}
	return errors.Join(cmp.Or(err, out.Flush()), file.Close())
}
