package gpu

import (
	"crypto/sha256"
	_ "embed" // for the known answers
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/verbatim/verbatim/internal/backend"
	"github.com/verbatim/verbatim/internal/kernel"
	"github.com/verbatim/verbatim/internal/opencl"
)

// knownAnswers has a line for each trial: the digest of its results, and its name.
//
//go:embed known_answers.txt
var knownAnswers string

type proof struct {
	device  *opencl.Device
	variant variant
	program program
}

// proven holds each proof that has succeeded in this process.
var proven sync.Map

// proveOnce runs a program's trials, and names the first whose results are not the known ones.
func proveOnce(device *opencl.Device, v variant, p program) error {
	if _, ok := proven.Load(proof{device, v, p}); ok {
		return nil
	}
	answers, err := answersOf(device, v, p)
	if err != nil {
		return err
	}
	for _, answer := range answers {
		if !strings.Contains(knownAnswers, answer+"\n") {
			_, name, _ := strings.Cut(answer, " ")
			return fmt.Errorf("its %s gives other bits than a CPU: update its driver, or use another device", name)
		}
	}
	proven.Store(proof{device, v, p}, true)
	return nil
}

// answersOf returns the lines of knownAnswers that a device gives for a program.
func answersOf(device *opencl.Device, v variant, p program) ([]string, error) {
	r, err := newRunner(device, v, backend.Config{Threads: 1})
	if err != nil {
		return nil, err
	}
	defer r.close()
	r.prove = func(program) error { return nil }

	var answers []string
	for _, t := range trialsOf(p) {
		r.scratchUsed = 0
		hash := sha256.New()
		for _, result := range t.run(newBench(r)) {
			floats, err := r.fetch(result)
			if err != nil {
				return nil, err
			}
			hash.Write(canonicalBytes(floats))
		}
		answers = append(answers, fmt.Sprintf("%x %s", hash.Sum(nil)[:8], t.name))
	}
	return answers, nil
}

// fetch returns the numbers of a tensor without gaps.
func (r *runner) fetch(t tensor) ([]float32, error) {
	floats := make([]float32, t.rows*t.width)
	return floats, r.queue.Read(kernel.View[byte](floats), t.floats, 0)
}

// canonicalBytes makes all NaNs alike, since their bits are no part of any result.
func canonicalBytes(floats []float32) []byte {
	var bytes []byte
	for _, x := range floats {
		bits := math.Float32bits(x)
		if math.IsNaN(float64(x)) {
			bits = math.MaxUint32
		}
		bytes = binary.LittleEndian.AppendUint32(bytes, bits)
	}
	return bytes
}
