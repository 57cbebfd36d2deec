package workload

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/verbatim/verbatim/generate"
	"github.com/verbatim/verbatim/modelio"
)

func TestAWorkloadThatOutgrowsTheContextIsNamed(t *testing.T) {
	model, err := modelio.Open("../../testdata/models/tiny-llama")
	require.NoError(t, err)
	defer model.Close()
	context := model.Info().Context
	for _, prompt := range []int{context - 2, context + 1} {
		w := Workload{Title: "a long run", Prompt: prompt, Tokens: 8, Sequences: 1}
		_, err := w.Run(t.Context(), model, generate.Config{})
		assert.EqualError(t, err, "the model's context is too short for a long run: choose another workload or model")
	}
}
